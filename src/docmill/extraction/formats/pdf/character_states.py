"""Names the states that a character can have: visible, a scanner's, or hidden for some reason."""

from docmill.extraction.words import HiddenReason

# SCANNED is text that is not shown itself, but stands for what an image shows.
VISIBLE, SCANNED, COVERED, CLIPPED, NO_CONTRAST, INVISIBLE, HIDDEN_LAYER = range(7)
REASONS: dict[int, HiddenReason] = {
    COVERED: "covered",
    CLIPPED: "clipped",
    NO_CONTRAST: "no_contrast",
    INVISIBLE: "invisible",
    HIDDEN_LAYER: "hidden_layer",
}
