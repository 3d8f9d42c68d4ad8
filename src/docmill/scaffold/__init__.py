"""The project that `docmill new` makes, from the templates in `files`.

A template's line that ends in `#bulk` or `#single` is only for that kind of worker.
"""

import importlib.util
import json
import keyword
import re
import shlex
import sys
from importlib import metadata, resources
from pathlib import Path
from string import Template

from docmill.core.errors import ConfigError

_TARGET_BY_TEMPLATE = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "Dockerfile": "Dockerfile",
    "gitignore": ".gitignore",
    "config.properties": "config.properties",
    "documents.yaml": "documents.yaml",
    "catalogue.sql": "src/$package/catalogue.sql",
    "init.py": "src/$package/__init__.py",
    "worker.py": "src/$package/worker.py",
    "catalogue.py": "src/$package/catalogue.py",
    "test_worker.py": "tests/test_worker.py",
}


def write_project(folder: Path, *, single: bool) -> str:
    """Write a new project into the folder, and return the instructions to print."""
    name = folder.resolve().name
    package = re.sub(r"[-. ]+", "_", name).lower()
    if not re.fullmatch(r"[a-z]([a-z0-9_]*[a-z0-9])?", package) or keyword.iskeyword(package):
        raise ConfigError(f"{name!r} cannot name a Python package. Use letters a-z, digits and dashes: my-worker.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ConfigError(f"{folder} exists, and is not an empty folder. Choose another name.")
    installed = importlib.util.find_spec(package)
    if package in sys.stdlib_module_names or (installed and installed.origin):
        raise ConfigError(f"Python already has a module named {package}. Choose another name.")
    substitutions = {
        "name": package.replace("_", "-"),
        "package": package,
        "docmill": _requirement(),
        "version": metadata.version("docmill"),
    }
    for source, target in _TARGET_BY_TEMPLATE.items():
        template = (resources.files(__name__) / "files" / f"{source}.in").read_text(encoding="utf-8")
        text = _select_lines(template, drop="bulk" if single else "single")
        path = folder / Template(target).substitute(substitutions)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(Template(text).substitute(substitutions), encoding="utf-8")
        except OSError as error:
            raise ConfigError(f"Cannot write {path}: {error.strerror}. Choose another folder.") from None
    steps = [f"cd {shlex.quote(str(folder))}", "pip install -e '.[test]'", "pytest"]
    return "\n  ".join([f"Made {folder}. Next:", *steps, f"docmill try {package}:Lookup documents.yaml"])


def _select_lines(template: str, *, drop: str) -> str:
    """Remove the lines that are marked for the other kind of worker, and then the remaining marks."""
    return re.sub(rf"^.*#{drop}\n| *#(bulk|single)$", "", template, flags=re.MULTILINE)


def _requirement() -> str:
    """Name docmill by the path or URL that it was installed from, because it is not on PyPI."""
    origin = json.loads(metadata.distribution("docmill").read_text("direct_url.json") or "{}")
    if "url" not in origin:
        return f"docmill>={metadata.version('docmill')}"
    if repository := origin.get("vcs_info"):
        return f"docmill @ {repository['vcs']}+{origin['url']}@{repository['commit_id']}"
    return f"docmill @ {origin['url']}"
