"""Serves the whole project, so that links to docs/, figures/ and output/ work. Further arguments go to JupyterLab."""

import sys
from pathlib import Path

from jupyterlab.labapp import LabApp

HERE = Path(__file__).resolve().parent

if __name__ == "__main__":
    settings = {
        "ServerApp.root_dir": HERE.parents[1],
        "ServerApp.kernel_manager_class": "tools.lab.managers.KernelsAtRoot",
        "ServerApp.contents_manager_class": "tools.lab.managers.TidyNotebooks",
        "LabApp.app_settings_dir": HERE,
        "LabApp.default_url": "/lab/tree/notebooks/00_overview.ipynb",
    }
    LabApp.launch_instance([*(f"--{name}={value}" for name, value in settings.items()), *sys.argv[1:]])
