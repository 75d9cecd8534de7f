"""Reruns only the notebooks' cells that read figures/, which are tagged "stored". `make findings` runs it."""

from copy import deepcopy

import nbformat
from nbclient import NotebookClient

from pricerec_core.commands.notebooks import ThisPython
from pricerec_core.storage import notebook_folder

if __name__ == "__main__":
    notebooks = {path: nbformat.read(path, 4) for path in sorted(notebook_folder().glob("*.ipynb"))}
    cells = [cell for each in notebooks.values() for cell in each.cells if "stored" in cell.metadata.get("tags", [])]
    together = nbformat.v4.new_notebook()
    together.cells = deepcopy(cells)
    NotebookClient(together, kernel_name="python3", kernel_manager_class=ThisPython).execute()
    for cell, rerun in zip(cells, together.cells, strict=True):
        cell.outputs = rerun.outputs
    for path, notebook in notebooks.items():
        nbformat.write(notebook, path)
