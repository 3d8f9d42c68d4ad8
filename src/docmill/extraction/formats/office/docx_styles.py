"""What the styles and the numbering of a Word document say about its text: headings, list labels and what is hidden."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from docmill.extraction.formats.list_labels import BULLET, ListCounter, ListLevel, WordList
from docmill.extraction.formats.safe_xml import Element

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"

_BODY_TEXT_OUTLINE_LEVEL = 9
_RUN_PROPERTIES = [W + name for name in ("vanish", "vertAlign", "position", "strike", "dstrike")]
_NUMBER_STYLES = {"decimalZero": "01", "lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}


class Style(NamedTuple):
    """The properties that matter to the text. `heading` is a level, or 0 for body text."""

    heading: int = 0
    list_id: str = ""
    list_level: int = 0
    is_hidden: bool = False
    is_raised: bool = False
    is_struck: bool = False

    def with_run_properties(self, properties: Element | None) -> "Style":
        style = self
        for child in () if properties is None else properties.iterchildren(_RUN_PROPERTIES):
            if child.tag == f"{W}vanish":
                style = style._replace(is_hidden=is_on(child))
            elif child.tag == f"{W}vertAlign":
                style = style._replace(is_raised=style.is_raised or child.get(f"{W}val") == "superscript")
            elif child.tag == f"{W}position":
                style = style._replace(is_raised=child.get(f"{W}val", "0")[:1] not in ("0", "-"))
            elif is_on(child):
                style = style._replace(is_struck=True)
        return style

    def with_paragraph_properties(self, properties: Element | None) -> "Style":
        style = self
        for child in () if properties is None else properties.iterchildren(f"{W}outlineLvl", f"{W}numPr"):
            if child.tag == f"{W}outlineLvl":
                level = int(child.get(f"{W}val", _BODY_TEXT_OUTLINE_LEVEL))
                style = style._replace(heading=0 if level == _BODY_TEXT_OUTLINE_LEVEL else level + 1)
            else:
                list_id = value_of(child, "numId") or style.list_id
                style = style._replace(list_id=list_id, list_level=int(value_of(child, "ilvl") or style.list_level))
        return style


class Styles:
    """A document's styles, each with what it inherits."""

    def __init__(self, roots: Iterable[Element]) -> None:
        self._elements = {style.get(f"{W}styleId"): style for root in roots for style in root.iterchildren(f"{W}style")}
        self._resolved: dict[str | None, Style] = {None: Style()}

    def __getitem__(self, name: str | None) -> Style:
        if name not in self._resolved:
            self._resolved[name] = Style()  # A style may be based on itself.
            if (element := self._elements.get(name)) is not None:
                self._resolved[name] = self._resolve(element)
        return self._resolved[name]

    def _resolve(self, element: Element) -> Style:
        style = self[value_of(element, "basedOn")]
        if heading := re.fullmatch("heading ([1-9])|title", (value_of(element, "name") or "").lower()):
            style = style._replace(heading=int(heading[1] or 1))
        style = style.with_paragraph_properties(element.find(f"{W}pPr"))
        return style.with_run_properties(element.find(f"{W}rPr"))


def read_lists(root: Element, styles: Styles) -> dict[str, WordList]:
    """Map the ids in a numbering part to their lists."""
    definitions = {element.get(f"{W}abstractNumId"): element for element in root.iterchildren(f"{W}abstractNum")}
    instances = {element.get(f"{W}numId", ""): element for element in root.iterchildren(f"{W}num")}
    shared: dict[Element, WordList] = {}
    lists: dict[str, WordList] = {}
    for list_id, instance in instances.items():
        definition = definitions.get(value_of(instance, "abstractNumId"))
        if definition is not None and (link := value_of(definition, "numStyleLink")):
            definition = definitions.get(value_of(instances.get(styles[link].list_id), "abstractNumId"))
        if definition is None:
            continue
        if definition not in shared:
            shared[definition] = WordList(ListCounter(), _levels(definition), {})
        restarts = {
            int(override.get(f"{W}ilvl", 0)): int(start)
            for override in instance.iterchildren(f"{W}lvlOverride")
            if (start := value_of(override, "startOverride"))
        }
        lists[list_id] = WordList(shared[definition].counter, shared[definition].levels | _levels(instance), restarts)
    return lists


def value_of(parent: Element | None, name: str) -> str | None:
    """The value of a property, which Word keeps in an attribute of a child element."""
    child = None if parent is None else next(parent.iterchildren(W + name), None)
    return None if child is None else child.get(f"{W}val")


def is_on(element: Element | None, *, default: bool = False) -> bool:
    return default if element is None else element.get(f"{W}val") not in ("0", "false", "off")


def _levels(parent: Element) -> dict[int, ListLevel]:
    levels: dict[int, ListLevel] = {}
    for level in parent.iter(f"{W}lvl"):
        kind = value_of(level, "numFmt") or ""
        pattern = BULLET if kind == "bullet" else value_of(level, "lvlText") or ""
        pattern = re.sub("%[1-9]", "", pattern) if kind == "none" else pattern
        start = int(value_of(level, "start") or 0)
        levels[int(level.get(f"{W}ilvl", 0))] = ListLevel(pattern, _NUMBER_STYLES.get(kind, "1"), start)
    return levels
