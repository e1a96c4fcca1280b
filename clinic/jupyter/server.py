"""JupyterLab on a workspace, with the settings and the kernel that lie beside this file."""

import os
import sys
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jupyter_server.services.contents.largefilemanager import AsyncLargeFileManager
from jupyterlab.labapp import LabApp

WIDGET = "application/vnd.jupyter.widget-view+json"


def _stilled(model: dict[str, Any]) -> dict[str, Any]:
    """A widget dies with its kernel, so keep its still picture, or nothing of a progress bar."""
    content = model.get("content") if model.get("type") == "notebook" else None
    for cell in content["cells"] if content else []:
        for output in list(cell.get("outputs", [])):
            if output.get("data", {}).pop(WIDGET, None) and "image/png" not in output["data"]:
                cell["outputs"].remove(output)
    return model


class Lessons(AsyncLargeFileManager):
    """Notebooks are saved without widgets, and those saved elsewhere are opened without them."""

    async def get(self, *args: Any, **options: Any) -> Any:
        return _stilled(await super().get(*args, **options))

    async def save(self, model: dict[str, Any], path: str = "") -> Any:
        return await super().save(_stilled(model), path)


def serve(folder: Path, page: str, port: int, options: list[str]) -> None:
    """Run JupyterLab until it is stopped. Jupyter's own `options` overrule the course's."""
    os.chdir(folder)
    here = os.path.dirname(__file__)
    first = dict(PATH=os.path.dirname(sys.executable), JUPYTER_PATH=here, JUPYTER_CONFIG_PATH=here)
    for name, path in first.items():
        os.environ[name] = os.pathsep.join(filter(None, [path, os.environ.get(name)]))
    usual = {"ServerApp.port": port, "ServerApp.root_dir": "."}
    usual["LabApp.default_url"] = f"/lab/tree/{quote(page)}"
    if os.name != "nt":  # Left to itself Lab may start a login shell, which loses `clinic`.
        usual["ServerApp.terminado_settings"] = f"shell_command={os.environ.get('SHELL', 'sh')}"
    given = {option.partition("=")[0] for option in options}
    ours = [f"--{name}={value}" for name, value in usual.items() if f"--{name}" not in given]
    LabApp.launch_instance(ours + options)
