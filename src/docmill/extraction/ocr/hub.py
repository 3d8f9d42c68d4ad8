"""Fetch OCR models from a model hub. Only `docmill fetch-models` does this: nothing is downloaded while serving."""

import os
import shutil
import tempfile
from pathlib import Path

from docmill.core.errors import ConfigError, DocmillError
from docmill.extraction.ocr.model_files import fetched_folder, find_models

# Only models and their lists of characters are fetched, and never code.
_FILE_PATTERNS = ["*.onnx", "*.yml"]


def fetch_models(repositories: str, model_dir: Path | None) -> Path:
    """Download the repositories, each given as OWNER/NAME or OWNER/NAME@REVISION, and return their folder.

    The folder appears only when all of it has arrived, so a failed download leaves an earlier one as it was.
    """
    folder = fetched_folder(repositories, model_dir)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".fetching-", dir=folder.parent) as temporary:
            staged = Path(temporary, "models")
            for repository in repositories.replace(",", " ").split():
                _download(repository, staged)
            recognizers = len(find_models(staged, "rec"))
            detectors = len(find_models(staged, "det"))
            if recognizers != 1 or detectors > 1:
                raise ConfigError(
                    f"{repositories} must hold one recognizer and at most one detector as .onnx files, with rec and "
                    f"det in their names or their repositories' names. There are {recognizers} and {detectors}."
                )
            shutil.rmtree(folder, ignore_errors=True)
            staged.rename(folder)
    except OSError as error:
        raise ConfigError(
            f"{folder} cannot be written ({error.strerror}). Set ocr_model_dir to a folder that can."
        ) from error
    return folder


def _download(repository: str, parent: Path) -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # The client reads this when it is imported.
    try:
        from huggingface_hub import snapshot_download
    except ImportError:
        raise ConfigError("Fetching models needs the hub's client. Run: pip install 'docmill[hub]'") from None
    name, _, revision = repository.partition("@")
    folder = parent / name.partition("/")[2]
    try:
        snapshot_download(name, revision=revision or None, allow_patterns=_FILE_PATTERNS, local_dir=folder)
    except Exception as error:  # The client's errors have no common base, and differ between its versions.
        reason = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise DocmillError(
            f"{repository} could not be fetched: {reason} Check its name, HF_TOKEN if it is private, and HF_ENDPOINT."
        ) from error
