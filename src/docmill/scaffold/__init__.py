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

_FILES = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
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
    """Returns what to do next."""
    name = folder.resolve().name
    package = re.sub(r"[-. ]+", "_", name).lower()
    if not re.fullmatch(r"[a-z]([a-z0-9_]*[a-z0-9])?", package) or keyword.iskeyword(package):
        raise ConfigError(f"{name!r} cannot name a Python package. Use letters a-z, digits and dashes: my-worker.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ConfigError(f"{folder} exists, and is not an empty folder. Choose another name.")
    taken = importlib.util.find_spec(package)
    if package in sys.stdlib_module_names or (taken and taken.origin):
        raise ConfigError(f"Python already has a module named {package}. Choose another name.")
    words = {"name": package.replace("_", "-"), "package": package, "docmill": _requirement()}
    for source, target in _FILES.items():
        template = (resources.files(__name__) / "files" / f"{source}.in").read_text(encoding="utf-8")
        text = re.sub(rf"^.*#{'bulk' if single else 'single'}\n| *#(bulk|single)$", "", template, flags=re.MULTILINE)
        path = folder / Template(target).substitute(words)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(Template(text).substitute(words), encoding="utf-8")
        except OSError as error:
            raise ConfigError(f"Cannot write {path}: {error.strerror}. Choose another folder.") from None
    steps = [f"cd {shlex.quote(str(folder))}", "pip install -e '.[test]'", "pytest"]
    return "\n  ".join([f"Made {folder}. Next:", *steps, f"docmill try {package}:Lookup documents.yaml"])


def _requirement() -> str:
    """docmill is not on PyPI, where a bare name would be looked up, so the project names where this one came from."""
    origin = json.loads(metadata.distribution("docmill").read_text("direct_url.json") or "{}")
    if "url" not in origin:
        return f"docmill>={metadata.version('docmill')}"
    if repository := origin.get("vcs_info"):
        return f"docmill @ {repository['vcs']}+{origin['url']}@{repository['commit_id']}"
    return f"docmill @ {origin['url']}"
