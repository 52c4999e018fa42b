"""Imports point one way, whether they stand at the top of a file, in a function or under TYPE_CHECKING."""

import ast
import graphlib
import pickle
import re
import subprocess
import sys
from pathlib import Path

import tslm

PACKAGE = Path(tslm.__file__).parent
ROWS = re.findall(r"^\| (`.*?) \|", (PACKAGE.parent / "docs/contributing.md").read_text("utf-8").split("## ")[1], re.M)
LAYERS = {name: number for number, row in enumerate(ROWS) for name in re.findall(r"`(\w+)/?`", row)}
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}
del MODULES["tslm"]  # it only loads `api`, on first use


def imports_of(path):
    names = set()
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            names |= {each.name for each in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0
            assert node.module != "tslm" or all(f"tslm.{each.name}" in MODULES for each in node.names)
            names |= {name if (name := f"{node.module}.{each.name}") in MODULES else node.module for each in node.names}
    return names & MODULES.keys()


IMPORTS = {name: imports_of(path) for name, path in MODULES.items()}


def layer(module):
    return LAYERS[module.split(".")[1]]


def test_imports_follow_the_layers_of_the_manual():
    assert [(name, used) for name in IMPORTS for used in IMPORTS[name] if layer(used) > layer(name)] == []


def test_there_is_no_cycle():
    assert sorted(graphlib.TopologicalSorter(IMPORTS).static_order()) == sorted(MODULES)


def test_a_family_needs_only_the_contract_and_what_lies_under_it():
    families = [name for name in IMPORTS if layer(name) == LAYERS["models"] and name != "tslm.models.spec"]
    between = range(LAYERS["contract"] + 1, LAYERS["models"])
    assert len(families) > 5
    assert [(name, used) for name in families for used in IMPORTS[name] if layer(used) in between] == []


def test_no_module_hides_a_public_name():
    assert [name for name in tslm.__all__ if f"tslm.{name}" in MODULES] == ["datasets"]
    assert [name for name in tslm.__all__ if not hasattr(tslm, name)] == []


def test_a_pickle_loads_before_any_public_name_has(tmp_path):
    path = tmp_path / "spec"
    path.write_bytes(pickle.dumps(tslm.MEAN("y")))
    script = (
        f"import pickle, pandas; spec = pickle.loads(open({str(path)!r}, 'rb').read());"
        "print(spec.fit(pandas.DataFrame({'t': [1, 2], 'y': [1, 4]}), 't').tidy()['estimate'][0])"
    )
    assert float(subprocess.check_output([sys.executable, "-c", script])) == 2.5
