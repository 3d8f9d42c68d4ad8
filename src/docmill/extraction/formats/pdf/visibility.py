"""Decides which characters a viewer shows.

A character is hidden only if the page's objects give a reason (suspects.py) and its rendered pixels agree (ink.py).
"""

from typing import NamedTuple

import numpy as np
import pypdfium2_raw as pdfium

from docmill.extraction.formats.pdf import batch_calls, code_points
from docmill.extraction.formats.pdf.batch_calls import BOUNDS, CLIP, MODE, SEGMENTS, TYPE
from docmill.extraction.formats.pdf.character_states import (
    CLIPPED,
    COVERED,
    HIDDEN_LAYER,
    INVISIBLE,
    NO_CONTRAST,
    SCANNED,
    VISIBLE,
)
from docmill.extraction.formats.pdf.cut_words import CutWords
from docmill.extraction.formats.pdf.document import PdfPage
from docmill.extraction.formats.pdf.drawings import MIN_LETTER_SEGMENTS
from docmill.extraction.formats.pdf.glyphs import Characters, read_characters
from docmill.extraction.formats.pdf.ink import Ink
from docmill.extraction.formats.pdf.suspects import (
    Sides,
    Suspects,
    find_shapes,
    find_suspects,
    has_odd_clip,
    overlapping_pairs,
)
from docmill.extraction.layout.arrays import Flags, Ints

_MIN_SCANNED_SHARE = 0.5  # Text on or under images is a scanner's if it is this share of the page's text.
_MIN_PRINTED_SHARE = 0.5  # An image shows the text that lies on it if this share of it has strokes under it.
_MAX_BLANK_HEIGHT = 0.005  # In line heights. PDFium gives a glyph with no shape a box that is thinner.
_FIRST_CODE_BEYOND_LATIN = 0x250  # PDFium has its own fonts for the letters before this one.


class Visibility(NamedTuple):
    """The state of each character of a page that does not show all of them."""

    characters: Characters
    states: Ints
    has_partly_covered_words: bool = False

    @property
    def is_all_moved_away(self) -> bool:
        """Whether the text page has just the visible characters on the page, and the others above it."""
        return bool((((self.states != VISIBLE) == (self.characters.shifts > 0)) | ~_is_drawn(self.characters)).all())


def check_visibility(page: PdfPage, *, include_hidden: bool) -> Visibility | None:
    """Return None if the page shows all its text. Otherwise `page.text` may have been loaded again.

    With `include_hidden`, only a scanner's text is told apart.
    """
    if not (suspects := find_suspects(page.objects, page.box)):
        return None
    left, bottom, right, top = page.objects.columns[BOUNDS, suspects.indices]
    on_page = (right > page.box[0]) & (top > page.box[1]) & (left < page.box[2]) & (bottom < page.box[3])
    if not on_page.any():
        return None
    suspects = suspects.select(on_page)
    characters = read_characters(page.text)
    owners = _find_owners(page, suspects, len(characters.codes))
    has_letters = np.zeros(len(suspects.indices), np.bool_)
    has_letters[owners[_is_drawn(characters) & (owners >= 0)]] = True
    if not has_letters.any():
        return None
    # The others hold only spaces, or else PDFium has dropped them as repeats of text in the same place.
    boxes = page.objects.columns[BOUNDS, suspects.indices]
    others = (~has_letters).nonzero()[0]
    has_letters[others[overlapping_pairs(boxes[:, others], boxes[:, has_letters])[0]]] = True
    return _Check(page, suspects.select(has_letters), characters).run(include_hidden)


def _find_owners(page: PdfPage, suspects: Suspects, count: int) -> Ints:
    """Return for each character the number of the suspect that it is in, or -1."""
    addresses = page.objects.addresses[suspects.indices]
    order = addresses.argsort()
    owners = batch_calls.owners(page.text, np.arange(count))
    nearest = order[np.minimum(np.searchsorted(addresses, owners, sorter=order), len(order) - 1)]
    return np.where(addresses[nearest] == owners, nearest, -1)


def _is_drawn(characters: Characters) -> Flags:
    kinds = code_points.kinds(characters.codes)
    drawn: Flags = (kinds != code_points.WHITE_SPACE) & (kinds != code_points.INVISIBLE)
    return drawn


class _Check:
    """Checks one page. Arrays have an item for each suspect, unless they are about characters."""

    def __init__(self, page: PdfPage, suspects: Suspects, characters: Characters) -> None:
        self._page = page
        self._suspects = suspects
        self._columns = page.objects.columns[:, suspects.indices]
        self._boxes = self._columns[BOUNDS]
        self._on_image = self._lies_on(page.objects.columns[TYPE] == pdfium.FPDF_PAGEOBJ_IMAGE)
        self._characters = characters
        self._owners = _find_owners(page, suspects, len(characters.codes))
        self._is_drawn = _is_drawn(characters)

    def run(self, include_hidden: bool) -> Visibility | None:
        suspects = self._suspects
        is_scanned = suspects.unpainted & self._on_image
        if is_scanned.all() and self._share_of_page(is_scanned) >= _MIN_SCANNED_SHARE:
            # This is the usual scan, whose image need not be decoded yet.
            return Visibility(self._characters, np.where(self._owners >= 0, SCANNED, VISIBLE))
        ink = Ink(self._page, suspects.indices)
        unseen = ~ink.shows_any(self._boxes, ink.levels)
        fixed_states = self._states_of_stand_ins(ink, unseen)
        if include_hidden:
            states = np.where((self._owners >= 0) & (fixed_states[self._owners] == SCANNED), SCANNED, VISIBLE)
            return Visibility(self._characters, states) if states.any() else None
        states = self._judge(ink, unseen, fixed_states)
        affected = unseen & (fixed_states < 0)
        affected[self._owners[states > SCANNED]] = True
        if affected.any():
            # PDFium drops a character that repeats another in the same place, even if only the repeat is visible.
            # So these objects are moved out of each other's way while it reads the text again.
            distance = 2 * (self._page.box[3] - self._page.box[1])
            self._read_again(affected * (ink.levels + 1) * distance)
            states = self._judge(ink, unseen, fixed_states)
        elif not states.any():
            return None
        cut_words = CutWords(self._page.objects, self._characters, self._is_drawn, self._objects_of_characters())
        restored = cut_words.restore(ink, states)
        cut_words.keep_cells_apart(states)
        return Visibility(self._characters, states, restored)

    def _objects_of_characters(self) -> Ints:
        return np.where(self._owners >= 0, self._suspects.indices[self._owners], -1)

    def _read_again(self, shifts: Sides) -> None:
        """Read the characters with each suspect moved up by that distance."""
        self._move(shifts)
        self._page.reload_text()
        codes, boxes, _ = read_characters(self._page.text)
        self._move(-shifts)
        self._owners = _find_owners(self._page, self._suspects, len(codes))
        character_shifts = np.where(self._owners >= 0, shifts[self._owners], 0)
        boxes[:, 1::2] -= character_shifts[:, None]
        self._characters = Characters(codes, boxes, character_shifts)
        self._is_drawn = _is_drawn(self._characters)

    def _move(self, shifts: Sides) -> None:
        objects = self._page.objects
        for suspect in shifts.nonzero()[0].tolist():
            index = self._suspects.indices[suspect]
            a, b, c, d, _, _ = objects.outer_matrix(index)
            if determinant := a * d - b * c:
                step = float(shifts[suspect]) / determinant
                pdfium.FPDFPageObj_Transform(objects.handle(index), 1, 0, 0, 1, -c * step, a * step)

    def _lies_on(self, chosen: Flags) -> Flags:
        """Tell whether each suspect overlaps any of those objects."""
        found = np.zeros(self._boxes.shape[1], np.bool_)
        found[overlapping_pairs(self._boxes, self._page.objects.columns[BOUNDS, chosen])[0]] = True
        return found

    def _share_of_page(self, chosen: Flags) -> float:
        inside = self._is_drawn & (self._owners >= 0) & chosen[self._owners]
        return int(np.count_nonzero(inside)) / max(1, int(np.count_nonzero(self._is_drawn)))

    def _states_of_stand_ins(self, ink: Ink, unseen: Flags) -> Ints:
        """Find the unseen text whose letters the page shows in another way. The other suspects get -1."""
        states = np.full(len(unseen), -1)
        if not unseen.any():
            return states
        suspects = self._suspects
        columns = self._page.objects.columns
        on_image = unseen & self._on_image
        if self._share_of_page(on_image) < _MIN_SCANNED_SHARE:
            on_image &= suspects.unpainted  # A few words under an image are simply covered.
        is_outline = (columns[SEGMENTS] >= MIN_LETTER_SEGMENTS) & (columns[MODE] > 0)
        on_masked_fill = self._lies_on(self._is_masked_fill()) & ~self._on_image
        on_outlines = unseen & suspects.unpainted & (self._lies_on(is_outline) | on_masked_fill)
        if on_image.any() or on_outlines.any():
            printed = ink.looks_printed(self._boxes)
            states[on_outlines & printed] = VISIBLE
            if on_image.any() and printed[on_image].mean() >= _MIN_PRINTED_SHARE:
                states[on_image] = SCANNED
        # A font that is missing here draws nothing, but another viewer may have it.
        for suspect in (unseen & ~suspects.unpainted & ~suspects.clipped & (states < 0)).nonzero()[0].tolist():
            if not self._draws_anything(suspect):
                states[suspect] = VISIBLE
        return states

    def _is_masked_fill(self) -> Flags:
        """Flag the objects that may be a fill in the shape of letters, as a browser draws text with a gradient."""
        columns = self._page.objects.columns
        is_fill: Flags = (columns[TYPE] == pdfium.FPDF_PAGEOBJ_PATH) & (columns[MODE] > 0)
        is_fill |= columns[TYPE] == pdfium.FPDF_PAGEOBJ_SHADING
        left, bottom, right, top = columns[BOUNDS]
        is_wide: Flags = right - left > top - bottom  # The bars of a barcode look printed too.
        return is_wide & is_fill

    def _draws_anything(self, suspect: int) -> bool:
        text = self._page.objects.handle(self._suspects.indices[suspect])
        font = pdfium.FPDFTextObj_GetFont(text)
        letters = self._characters.codes[self._is_drawn & (self._owners == suspect)]
        if pdfium.FPDFFont_GetIsEmbedded(font) or (letters < _FIRST_CODE_BEYOND_LATIN).any():
            return True
        return not len(letters) or any(pdfium.FPDFFont_GetGlyphPath(font, code, 1) for code in set(letters.tolist()))

    def _judge(self, ink: Ink, unseen: Flags, fixed_states: Ints) -> Ints:
        """Return each character's state."""
        suspects = self._suspects
        states = np.where(self._owners >= 0, fixed_states[self._owners], VISIBLE)
        characters = ((states < 0) & self._is_drawn).nonzero()[0]
        states[states < 0] = VISIBLE
        owners = self._owners[characters]
        boxes = batch_calls.ink_boxes(self._page.text, characters)
        boxes[1::2] -= self._characters.shifts[characters]
        clip = self._columns[CLIP, owners]
        signs = {  # The first that applies is the reason.
            INVISIBLE: suspects.unpainted[owners] & unseen[owners],
            CLIPPED: suspects.clipped[owners] & ((boxes[:2] < clip[:2]) | (boxes[2:] > clip[2:])).any(axis=0),
            COVERED: self._is_under_shape(boxes, owners),
            NO_CONTRAST: suspects.faint[owners],
            HIDDEN_LAYER: suspects.layered[owners] & unseen[owners],
        }
        otherwise = np.where(has_odd_clip(self._columns)[owners], CLIPPED, VISIBLE)
        reasons = np.select(list(signs.values()), list(signs), otherwise)
        doubtful = ((reasons != VISIBLE) & ~unseen[owners]).nonzero()[0]
        levels = ink.levels[owners[doubtful]]
        # Only an edge can leave a sliver. Otherwise any ink will do, since a Type 3 font's boxes can be far too large.
        shows = ink.shows_any(boxes[:, doubtful], levels)
        at_edge = shows & (reasons[doubtful] != NO_CONTRAST) & self._is_beside_hidden(doubtful, shows, owners)
        shows[at_edge] = ink.shows_enough(boxes[:, doubtful[at_edge]], levels[at_edge])
        reasons[doubtful[shows]] = VISIBLE
        states[characters] = reasons
        _, top, _, bottom = self._characters.boxes[characters].T
        is_blank = (boxes[3] - boxes[1] < _MAX_BLANK_HEIGHT * (top - bottom)) & ~suspects.unpainted[owners]
        self._follow_neighbors(states, characters[is_blank])
        return states

    def _follow_neighbors(self, states: Ints, blank: Ints) -> None:
        """Give the letters that a substitute font lacks, and so leave no ink, the state of the nearest other one."""
        if not len(blank) or not len(others := np.setdiff1d(self._is_drawn.nonzero()[0], blank)):
            return
        after = others.searchsorted(blank)
        candidates = others[np.clip([after - 1, after], 0, len(others) - 1)]
        distances = abs(self._characters.boxes[candidates] - self._characters.boxes[blank]).sum(axis=2)
        states[blank] = states[np.where(distances[0] <= distances[1], *candidates)]

    def _is_beside_hidden(self, doubtful: Ints, shows: Flags, owners: Ints) -> Flags:
        """Tell whether each of those glyphs is in an object that is clipped, or has a glyph that does not show."""
        has_edge = self._suspects.clipped.copy()
        has_edge[owners[doubtful[~shows]]] = True
        return has_edge[owners[doubtful]]

    def _is_under_shape(self, boxes: Sides, owners: Ints) -> Flags:
        under = np.zeros(len(owners), np.bool_)
        if len(candidates := self._suspects.covered[owners].nonzero()[0]):
            objects = self._page.objects
            shapes = find_shapes(objects, objects.columns[TYPE] == pdfium.FPDF_PAGEOBJ_TEXT)
            glyph, shape = overlapping_pairs(boxes[:, candidates], objects.columns[BOUNDS, shapes])
            glyph = candidates[glyph]
            under[glyph[shapes[shape] > self._suspects.indices[owners[glyph]]]] = True
        return under
