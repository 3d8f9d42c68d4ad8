"""Reads JSON, JSON Lines and YAML files. Scalars stay as they were written: 0123 is not 83, and NO is not false."""

import json
from pathlib import Path
from typing import Any, ClassVar

import yaml

from docmill.core.errors import DocmillError


class _Loader(yaml.SafeLoader):
    """Reads every scalar but null as text, and refuses a repeated key."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and not key.tag.endswith(":merge"):
                if key.value in seen:
                    raise DocmillError(
                        f"The key {key.value!r} is repeated on line {key.start_mark.line + 1}. "
                        "Give each key once, and put a line of --- between documents."
                    )
                seen.add(key.value)
        return node


def read_values(path: Path) -> list[object]:
    """Return the file's top-level values, with a list replaced by its items. Raises DocmillError."""
    suffix = path.suffix.lower()
    try:
        text = path.read_text(encoding="utf-8-sig")
        if suffix == ".json":
            values = [_parse_json(text, None)] if text.strip() else []
        elif suffix in (".jsonl", ".ndjson"):
            values = [_parse_json(line, number) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
        else:
            values = list(yaml.load_all(text, _Loader))
    except OSError as error:
        raise DocmillError(f"{error.strerror}.") from None
    except UnicodeError:
        raise DocmillError("It is not UTF-8. Save it as UTF-8.") from None
    except RecursionError:
        raise DocmillError("It is nested too deeply.") from None
    except (ValueError, yaml.YAMLError) as error:
        raise DocmillError(f"It is not valid YAML: {' '.join(str(error).split())}") from None
    items = [item for value in values for item in (value if isinstance(value, list) else [value]) if item is not None]
    if not items:
        raise DocmillError("It holds no document.")
    return items


def _parse_json(text: str, line_number: int | None) -> object:
    """Parse a whole file, or the line of a JSON Lines file that has this number."""

    def to_object(pairs: list[tuple[str, object]]) -> dict[str, object]:
        members: dict[str, object] = {}
        for key, value in pairs:
            if key in members:
                where = f"on line {line_number}" if line_number else "in one object"
                raise DocmillError(f"The key {key!r} is repeated {where}. Give each key once.")
            members[key] = value
        return members

    try:
        return json.loads(text, parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=to_object)
    except json.JSONDecodeError as error:
        where = f"line {line_number or error.lineno} column {error.colno}"
        raise DocmillError(f"It is not valid JSON: {error.msg}: {where}.") from None
