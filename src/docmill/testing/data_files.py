"""JSON, JSON Lines and YAML files, whose scalars stay as they were written: 0123 is not 83, and NO is not false."""

import json
from pathlib import Path
from typing import Any, ClassVar

import yaml

from docmill.core.errors import DocmillError


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


def read_values(path: Path) -> list[object]:
    """The file's top-level values, with a list standing for its items. Raises DocmillError."""
    suffix = path.suffix.lower()
    try:
        text = path.read_text(encoding="utf-8-sig")
        if suffix in (".json", ".jsonl", ".ndjson"):
            parts = filter(str.strip, [text] if suffix == ".json" else text.split("\n"))
            values = [json.loads(part, parse_int=str, parse_float=str, parse_constant=str) for part in parts]
        else:
            values = list(yaml.load_all(text, _Loader))
    except OSError as error:
        raise DocmillError(f"{error.strerror}.") from None
    except UnicodeError:
        raise DocmillError("It is not UTF-8. Save it as UTF-8.") from None
    except RecursionError:
        raise DocmillError("It is nested too deeply.") from None
    except (ValueError, yaml.YAMLError) as error:
        kind = "JSON" if isinstance(error, json.JSONDecodeError) else "YAML"
        raise DocmillError(f"It is not valid {kind}: {' '.join(str(error).split())}") from None
    items = [item for value in values for item in (value if isinstance(value, list) else [value]) if item is not None]
    if not items:
        raise DocmillError("It holds no document.")
    return items
