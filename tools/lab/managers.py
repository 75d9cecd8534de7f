"""Two changes to Jupyter's server."""

import platform
from typing import Any

from jupyter_server.services.contents.largefilemanager import AsyncLargeFileManager
from jupyter_server.services.kernels.kernelmanager import AsyncMappingKernelManager

_WIDGET = "application/vnd.jupyter.widget-view+json"


class KernelsAtRoot(AsyncMappingKernelManager):
    """A path means the same in a notebook as in the README and the file browser."""

    def cwd_for_path(self, path: str, **_: Any) -> str:
        return self.root_dir


class TidyNotebooks(AsyncLargeFileManager):
    async def get(self, *arguments: Any, **options: Any) -> Any:
        """JupyterLab marks a notebook as changed if it names another Python than the kernel's."""
        model = await super().get(*arguments, **options)
        if model["type"] == "notebook" and model["content"]:
            model["content"]["metadata"].get("language_info", {})["version"] = platform.python_version()
        return model

    async def save(self, model: dict[str, Any], path: str = "") -> Any:
        """A widget dies with its kernel, and would show an error when the notebook is next opened."""
        cells = model.get("content", {}).get("cells", []) if model.get("type") == "notebook" else []
        for cell in cells:
            for output in cell.get("outputs", []):
                output.get("data", {}).pop(_WIDGET, None)
        return await super().save(model, path)
