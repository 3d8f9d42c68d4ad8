"""Keeps the words from OCR from repeating text that a page already has, or removes an earlier OCR's text."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pikepdf
from pikepdf import Name

from docmill.extraction.formats.pdf.document import Pdf, PdfPage
from docmill.extraction.formats.pdf.page_result import layer_words
from docmill.extraction.formats.pdf.text_layer import read_text_layer
from docmill.extraction.searchable.invisible_text import INVISIBLE
from docmill.extraction.words import Word
from docmill.settings.extraction import Options

_MIN_OVERLAP = 0.4  # Two words are in the same place if they share this much of the smaller width and height.
_MAX_SIZE_RATIO = 2.5  # Visible text that is this much taller than a word is a stamp or a watermark over it.
_SHOW_TEXT = ("Tj", "TJ", "'", '"')


class NewWords(NamedTuple):
    """The words that a page lacks, how many others an earlier OCR has spelled differently, and whether it has any."""

    words: list[Word]
    disputed: int
    page_has_text: bool


def new_words(pdf: Pdf, page: PdfPage, words: Sequence[Word], options: Options) -> NewWords:
    """Text that is hidden, or whose font does not say which letters it draws, does not count as being there."""
    layer = read_text_layer(pdf, page, replace(options, ocr_mode="never", include_hidden_text=False))
    visible = layer_words(page, layer.valid)
    scanned = layer_words(page, layer.scanned)
    fresh = []
    disputed = 0
    for word, over, under in zip(words, _in_same_place(words, visible), _in_same_place(words, scanned), strict=True):
        if under:
            disputed += word.text not in "".join(other.text for other in sorted(under, key=lambda other: other.left))
        elif not any(_thickness(other) < _MAX_SIZE_RATIO * (word.bottom - word.top) for other in over):
            fresh.append(word)
    return NewWords(fresh, disputed, page_has_text=bool(visible or scanned))


def _thickness(word: Word) -> float:
    return min(word.right - word.left, word.bottom - word.top)


def _in_same_place(words: Sequence[Word], others: Sequence[Word]) -> list[list[Word]]:
    boxes = np.array([other[1:5] for other in others]).reshape(-1, 4)
    found = []
    for word in words:
        box = np.array(word[1:5])
        shared = np.minimum(boxes[:, 2:], box[2:]) - np.maximum(boxes[:, :2], box[:2])
        smaller = np.minimum(boxes[:, 2:] - boxes[:, :2], box[2:] - box[:2])
        indices = np.flatnonzero((shared > _MIN_OVERLAP * smaller).all(axis=1))
        found.append([others[index] for index in indices.tolist()])
    return found


def remove_invisible_text(pdf: pikepdf.Pdf, page: pikepdf.Page) -> bool:
    """Remove the invisible text of a page and of the forms that it draws. Return whether there was any."""
    changed_forms: dict[tuple[int, int], bool] = {}
    content = _without_invisible_text(page, page.resources, 0, changed_forms)
    if content is not None:
        page.Contents = pikepdf.Stream(pdf, content)
    return content is not None or any(changed_forms.values())


def _without_invisible_text(
    owner: pikepdf.Page | pikepdf.Object,
    resources: pikepdf.Object,
    mode: int,
    changed_forms: dict[tuple[int, int], bool],
) -> bytes | None:
    """Return the new content, or None if it is unchanged. Forms are changed in place.

    Text moves the text that follows it, so it is removed only from a text object that shows nothing else.
    """
    instructions = pikepdf.parse_content_stream(owner)
    saved_modes = []
    modes_shown: dict[int, int] = {}
    removed: set[int] = set()
    for index, instruction in enumerate(instructions):
        operator = str(instruction.operator)
        if operator == "q":
            saved_modes.append(mode)
        elif operator == "Q" and saved_modes:
            mode = saved_modes.pop()
        elif operator == "Tr" and instruction.operands:
            mode = int(instruction.operands[0])
        elif operator in _SHOW_TEXT:
            modes_shown[index] = mode
        elif operator == "ET":
            if set(modes_shown.values()) == {INVISIBLE}:
                removed.update(modes_shown)
            modes_shown = {}
        elif operator == "Do" and instruction.operands:
            form = resources.get(Name.XObject, pikepdf.Dictionary()).get(str(instruction.operands[0]))
            if form is not None and form.get(Name.Subtype) == Name.Form and form.objgen not in changed_forms:
                changed_forms[form.objgen] = False
                content = _without_invisible_text(form, form.get(Name.Resources, resources), mode, changed_forms)
                if content is not None:
                    form.write(content)
                    changed_forms[form.objgen] = True
    if not removed:
        return None
    return pikepdf.unparse_content_stream([each for index, each in enumerate(instructions) if index not in removed])
