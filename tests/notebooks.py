"""Run the notebooks. `python -m tests.notebooks` saves their outputs too."""

import os
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

PATHS = sorted(Path(__file__).parent.parent.glob("notebooks/*.ipynb"))


def run(path):
    notebook = nbformat.read(path, 4)
    env = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    env["PATH"] = str(Path(sys.executable).parent) + os.pathsep + env["PATH"]
    NotebookClient(notebook, record_timing=False, resources={"metadata": {"path": path.parent}}).execute(env=env)
    return notebook


if __name__ == "__main__":
    for each in PATHS:
        nbformat.write(run(each), each)
