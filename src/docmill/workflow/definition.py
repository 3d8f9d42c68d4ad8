"""Read a CAF workflow definition. Every error names the file and the line."""

import difflib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import yaml

from docmill.core.errors import ConfigError
from docmill.scripts.options import ENGINE_NAME

SOURCE_TYPES = ("FIELD", "CUSTOM_DATA", "SETTINGS_SERVICE")
_ACTION_KEYS = (
    "name",
    "conditionFunction",
    "customData",
    "scripts",
    "terminateOnFailure",
    "applyMessagePrioritization",
)
_SPACES_HINT = "Check the indentation, and that no tab or no-break space stands for a space."
_NULL_TAG = "tag:yaml.org,2002:null"


class Code(NamedTuple):
    """JavaScript, with the place in the file where it starts."""

    text: str
    path: Path
    line: int
    keeps_lines: bool
    """Whether its lines are those of the file. YAML joins the lines of most kinds of scalar."""

    def place(self, own_line: int = 1) -> str:
        return f"{self.path}, line {self.line + own_line - 1 if self.keeps_lines else self.line}"


@dataclass(frozen=True)
class Source:
    """One place in which to look for an argument's value."""

    type: str
    name: str
    scopes: Sequence[str]
    """Only for the settings service."""


@dataclass(frozen=True)
class Argument:
    """A value that is resolved once for each document, for conditions and custom data to use."""

    name: str
    sources: Sequence[Source]
    default: str | None


@dataclass(frozen=True)
class WorkflowAction:
    """One step, which a worker behind a queue carries out."""

    name: str
    condition: Code | None
    custom_data: dict[str, Code]
    scripts: Sequence[tuple[str | None, Code]]
    terminate_on_failure: bool
    prioritize: bool


@dataclass(frozen=True)
class Workflow:
    """A definition. Its name is that of its file."""

    name: str
    arguments: Sequence[Argument]
    actions: Sequence[WorkflowAction]

    @property
    def uses_settings_service(self) -> bool:
        return any(source.type == "SETTINGS_SERVICE" for argument in self.arguments for source in argument.sources)


def read_workflow(path: Path) -> Workflow:
    """Raises ConfigError."""
    try:
        return _Reader(path).workflow(yaml.compose(path.read_bytes(), yaml.SafeLoader))
    except OSError as error:
        raise ConfigError(f"Cannot read the workflow {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        context = f" ({error.context} on line {error.context_mark.line + 1})" if error.context_mark else ""
        raise ConfigError(
            f"{path}, line {line}: This is not valid YAML: {error.problem}{context}. {_SPACES_HINT}"
        ) from None
    except yaml.YAMLError:
        raise ConfigError(f"{path} has bytes that are not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise ConfigError(f"{path} is nested too deeply.") from None


class _Reader:
    """Reads YAML's nodes, which know their lines and keep each scalar as it was written: 0123 is not 83."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def workflow(self, node: yaml.Node | None) -> Workflow:
        members = self._mapping(node, "A workflow", ("arguments", "actions"))
        actions: dict[str, WorkflowAction] = {}
        for item in self._list(members, "actions"):
            action = self._action(item)
            if actions.setdefault(action.name, action) is not action:
                raise self._error(item, f"Two actions are named {action.name!r}. Rename one.")
        if not actions:
            raise self._error(node, "The workflow has no actions. List them under `actions`.")
        arguments = [self._argument(item) for item in self._list(members, "arguments")]
        return Workflow(self._path.stem, arguments, list(actions.values()))

    def _argument(self, node: yaml.Node) -> Argument:
        members = self._mapping(node, "An argument", ("name", "sources", "defaultValue"))
        sources = [self._source(item) for item in self._list(members, "sources")]
        return Argument(self._required(node, members, "name"), sources, self._text(members, "defaultValue"))

    def _source(self, node: yaml.Node) -> Source:
        members = self._mapping(node, "A source", ("name", "type", "options"))
        if (kind := self._required(node, members, "type")) not in SOURCE_TYPES:
            raise self._error(members["type"], f"{kind!r} is no type of source. Use {', '.join(SOURCE_TYPES)}.")
        options = (self._text(members, "options") or "").rstrip(",")
        return Source(kind, self._required(node, members, "name"), options.split(",") if options else [])

    def _action(self, node: yaml.Node) -> WorkflowAction:
        members = self._mapping(node, "An action", _ACTION_KEYS)
        custom_data = self._mapping(members.get("customData"), "customData")
        return WorkflowAction(
            name=self._required(node, members, "name"),
            condition=self._code(members, "conditionFunction") if self._text(members, "conditionFunction") else None,
            custom_data={key: self._code(custom_data, key) for key in custom_data},
            scripts=[self._script(item) for item in self._list(members, "scripts")],
            terminate_on_failure=self._flag(members, "terminateOnFailure"),
            prioritize=self._flag(members, "applyMessagePrioritization"),
        )

    def _script(self, node: yaml.Node) -> tuple[str | None, Code]:
        members = self._mapping(node, "A script", ("name", "engine", "script"))
        if self._text(members, "engine") != ENGINE_NAME:
            raise self._error(members.get("engine", node), f"A script needs `engine: {ENGINE_NAME}`.")
        if "script" not in members:
            raise self._error(node, "`script` is missing here. Add it.")
        return self._text(members, "name"), self._code(members, "script")

    def _mapping(self, node: yaml.Node | None, what: str, keys: Collection[str] = ()) -> dict[str, yaml.Node]:
        """Return the members that are not null. If `keys` are given, there may be no others, and none twice."""
        if node is None:
            return {}
        if not isinstance(node, yaml.MappingNode):
            raise self._error(node, f"{what} must be a mapping, with lines such as `name: value`.")
        own_keys = [key.value for key, _ in node.value]
        for position, (key, _) in enumerate(node.value):
            if keys and key.value in own_keys[:position]:
                raise self._error(key, f"{what} has `{key.value}` twice. Is a dash missing before it?")
        merged = yaml.MappingNode(node.tag, list(node.value), node.start_mark)
        yaml.constructor.SafeConstructor().flatten_mapping(merged)
        members = {}
        for key, value in merged.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(key, "A key must be text.")
            if keys and key.value not in keys:
                nearest = difflib.get_close_matches(key.value, keys, n=1)
                hint = f"Did you mean `{nearest[0]}`?" if nearest else f"It may have {', '.join(keys)}."
                raise self._error(key, f"{what} has the unknown key {key.value!r}. {hint}")
            members[key.value] = value
        return {key: value for key, value in members.items() if value.tag != _NULL_TAG}

    def _list(self, members: dict[str, yaml.Node], key: str) -> list[yaml.Node]:
        node = members.get(key)
        if node is not None and not isinstance(node, yaml.SequenceNode):
            raise self._error(node, f"`{key}` must be a list. Start each item with a dash.")
        return list(node.value) if node else []

    def _text(self, members: dict[str, yaml.Node], key: str) -> str | None:
        node = members.get(key)
        if node is not None and not isinstance(node, yaml.ScalarNode):
            raise self._error(node, f"`{key}` must be text. Put it in quotes, or after `|`.")
        return node.value if node else None

    def _required(self, node: yaml.Node, members: dict[str, yaml.Node], key: str) -> str:
        if not (text := self._text(members, key)):
            raise self._error(node, f"`{key}` is missing here. Add it.")
        return text

    def _flag(self, members: dict[str, yaml.Node], key: str) -> bool:
        text = (self._text(members, key) or "false").lower()
        if text not in yaml.constructor.SafeConstructor.bool_values:
            raise self._error(members[key], f"`{key}` must be true or false.")
        return yaml.constructor.SafeConstructor.bool_values[text]

    def _code(self, members: dict[str, yaml.Node], key: str) -> Code:
        text = self._text(members, key) or ""
        is_block = getattr(members[key], "style", None) == "|"  # Its text starts on the next line.
        return Code(text, self._path, members[key].start_mark.line + (2 if is_block else 1), is_block)

    def _error(self, node: yaml.Node | None, message: str) -> ConfigError:
        return ConfigError(f"{self._path}, line {node.start_mark.line + 1 if node else 1}: {message}")
