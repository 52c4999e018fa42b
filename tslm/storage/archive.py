"""A description in JSON whose leaves may be arrays, as one zip file."""

import contextlib
import json
import os
import shutil
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tslm import limits
from tslm.arrays import Array
from tslm.errors import TSLMError

FORMAT = 1
Record = dict[str, Any]

_HEADER, _DESCRIPTION, _ARRAY = "header.json", "fit.json", "$array"
_STORED_TYPES = {"f": np.float64, "i": np.int64, "b": np.bool_}
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, MemoryError, ArithmeticError),
    *(LookupError, ValueError, TypeError, AttributeError, AssertionError),
)


def write_archive(path: Any, description: Record) -> None:
    """The file is written under another name first, so that a failure leaves an older one whole."""
    target, arrays = _path(path).resolve(), dict[int, tuple[str, Array]]()

    def named(array: Array) -> Record:
        assert isinstance(array, np.ndarray) and not array.dtype.hasobject, type(array)
        return {_ARRAY: arrays.setdefault(id(array), (f"arrays/{len(arrays)}.npy", array))[0]}

    text = json.dumps(description, default=named, allow_nan=False, separators=(",", ":"))
    size = len(text) + sum(array.nbytes + 1024 for _, array in arrays.values())
    _check_sizes(size + 1024, len(text), "Save it in parts, with filter().")
    if not target.parent.is_dir() or target.is_dir():
        raise TSLMError(f"{path} cannot be written. Give the name of a file in a folder that exists.")
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr(zipfile.ZipInfo(_DESCRIPTION), text)
                for name, array in arrays.values():
                    with archive.open(name, "w", force_zip64=array.nbytes > 2**30) as member:
                        np.lib.format.write_array(member, array, allow_pickle=False)
                header = {"tslm_format": FORMAT, "crc32": _checksums(archive)}
                archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header))
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def reading(path: Any) -> Iterator[Record]:
    """The description. Whatever goes wrong while it is being made into objects shows that the file is damaged."""
    with _path(path).open("rb") as file:
        start = file.read(2)
        try:
            if start != b"PK":
                kind = " It seems to be a pickle." if start[:1] == b"\x80" else ""
                raise TSLMError(f"{path} is not a file that Fit.save() wrote.{kind}")
            with zipfile.ZipFile(file) as archive:
                description = _description(archive, path)
            yield description
        except TSLMError:
            raise
        except (*_DAMAGE, OSError) as error:
            raise TSLMError(
                f"{path} is damaged: it was cut short or altered ({type(error).__name__}: {error}). Restore it from "
                "a copy, or fit and save again."
            ) from error


def checked(array: Any, kind: str, *shape: int | None) -> Array:
    """A stored array of floats, integers or booleans, with this shape. None stands for any length."""
    fits = array.ndim == len(shape) and all(wanted in (None, own) for wanted, own in zip(shape, array.shape))
    if not fits or array.dtype.kind != kind:
        raise ValueError(f"an array has the wrong type or shape, {array.dtype} {array.shape}")
    return array.astype(_STORED_TYPES[kind], copy=False)


def positions(array: Any, count: int | None, size: int, least: int = 0) -> Array:
    """A stored array of `count` positions among `size` things. With `least` = -1, that stands for none."""
    values = checked(array, "i", count)
    if len(values) and not (least <= values.min() and values.max() < size):
        raise ValueError("a position is out of range")
    return values


def _description(archive: zipfile.ZipFile, path: Any) -> Record:
    members = archive.infolist()
    if _HEADER not in archive.namelist() and _DESCRIPTION not in archive.namelist():
        raise TSLMError(f"{path} is a zip file, but not one that Fit.save() wrote.")
    text_size = sum(each.file_size for each in members if each.filename in (_HEADER, _DESCRIPTION))
    _check_sizes(sum(each.file_size for each in members), text_size, f"{path} is not a file that Fit.save() wrote.")
    header = json.loads(_text(archive, _HEADER))
    if header["tslm_format"] > FORMAT:
        raise TSLMError(
            f"{path} has format {header['tslm_format']}, from a newer tslm. This version reads formats up to {FORMAT}. "
            "Upgrade tslm to open it."
        )
    if header["tslm_format"] != FORMAT or header["crc32"] != _checksums(archive):
        raise ValueError("its parts are not those that were saved")
    arrays: dict[str, Array] = {}

    def filled(record: Record) -> Any:
        if _ARRAY not in record:
            return record
        if (name := record[_ARRAY]) not in arrays:
            with archive.open(name) as member:
                arrays[name] = np.lib.format.read_array(member, allow_pickle=False)
                if member.read(1):  # only at its end is a member held against its checksum
                    raise ValueError(f"{name} is longer than its array")
        return arrays[name]

    return json.loads(_text(archive, _DESCRIPTION), object_hook=filled)


def _text(archive: zipfile.ZipFile, name: str) -> bytes:
    """No more is unpacked than the directory declares."""
    with archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size + 1)


def _checksums(archive: zipfile.ZipFile) -> dict[str, int]:
    return {each.filename: each.CRC for each in archive.infolist() if each.filename != _HEADER and not each.is_dir()}


def _check_sizes(whole: int, text: int, cure: str) -> None:
    limits.check(whole, limits.FILE_BYTES, "The file would unpack to {} bytes", cure)
    limits.check(text, limits.FILE_TEXT_BYTES, "The file's JSON would unpack to {} bytes", cure)


def _path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise TSLMError(f'Give the path of a file, such as "sales.tslm", not a {type(path).__name__}.')
    return Path(path).expanduser()
