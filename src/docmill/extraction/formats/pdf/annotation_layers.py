"""Finds the annotations in layers that are switched off. PDFium neither tells that nor heeds it."""

from typing import IO, BinaryIO, cast

import pikepdf
from pikepdf import Array, Dictionary, Name, Object

_MAX_DEPTH = 16  # A deeper visibility expression refers to itself.


class AnnotationLayers:
    """A file's layers as a viewer first shows them. Nothing counts as hidden in a file that qpdf cannot read."""

    def __init__(self, file: IO[bytes], password: str | None) -> None:
        self._pdf: pikepdf.Pdf | None
        try:
            self._pdf = pikepdf.open(cast(BinaryIO, file), password=password or "", inherit_page_attributes=False)
        except (pikepdf.PdfError, pikepdf.PasswordError):
            self._pdf = None

    def hidden(self, page_index: int) -> set[int]:
        """Return the indices of that page's annotations that are switched off."""
        if self._pdf is None or page_index >= len(self._pdf.pages):
            return set()
        settings = _entry(_entry(self._pdf.Root, "/OCProperties"), "/D")
        annotations = _items(_entry(self._pdf.pages[page_index].obj, "/Annots"))
        return {index for index, item in enumerate(annotations) if not _is_on(_entry(item, "/OC"), settings)}


def _is_on(layer: Object | None, settings: Object | None, depth: int = 0) -> bool:
    """`layer` is a group, a membership dictionary or a visibility expression."""
    if depth > _MAX_DEPTH:
        return True
    if isinstance(layer, Array) and len(layer):
        operator, *operands = _items(layer)
        states = [_is_on(operand, settings, depth + 1) for operand in operands]
        return all(states) if operator == Name.And else any(states) != (operator == Name.Not)
    if not isinstance(layer, Dictionary):
        return True
    if layer.get("/Type") != Name.OCMD:
        if (state := _entry(_entry(_entry(layer, "/Usage"), "/View"), "/ViewState")) is not None:
            return state != Name.OFF
        is_on_by_default = _entry(settings, "/BaseState") != Name.OFF
        exceptions = _items(_entry(settings, "/OFF" if is_on_by_default else "/ON"))
        is_exception = any(isinstance(other, Dictionary) and other.objgen == layer.objgen for other in exceptions)
        return is_on_by_default != is_exception
    if "/VE" in layer:
        return _is_on(layer["/VE"], settings, depth + 1)
    states = [_is_on(group, settings, depth + 1) for group in _items(layer.get("/OCGs"))]
    policies = {"/AllOn": all(states), "/AnyOff": not all(states), "/AllOff": not any(states)}
    return not states or policies.get(str(layer.get("/P")), any(states))


def _entry(dictionary: Object | None, key: str) -> Object | None:
    return dictionary.get(key) if isinstance(dictionary, Dictionary) else None


def _items(value: Object | None) -> list[Object]:
    """Return an array's items. A lone dictionary stands for an array of one."""
    if isinstance(value, Array):
        return list(value)
    return [value] if isinstance(value, Dictionary) else []
