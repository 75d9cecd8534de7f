"""JupyterLab as `make lab` starts it."""
