"""What the supervised processes run. Each job imports only the libraries that its file needs."""

import gc
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from docmill.core.errors import ExtractionError
from docmill.extraction.model import Page
from docmill.extraction.sources import SourceHandle, unpack
from docmill.extraction.words import placed
from docmill.isolation import report
from docmill.settings.extraction import Options

if TYPE_CHECKING:
    from docmill.extraction.formats.pdf.document import Pdf
    from docmill.extraction.ocr.engines import Engine

Surveyed = Page | ExtractionError | Literal["needs OCR"]


class Progress(NamedTuple):
    page_count: int
    page: Surveyed | None


def survey_pdf(parcel: SourceHandle, start: int, stop: int, options: Options) -> Progress:
    """Read those pages' text layers. Each but the last is reported, so the parent knows where a loss happened."""
    _load_parser()
    from docmill.extraction.formats.pdf.document import open_pdf

    with open_pdf(unpack(parcel)) as pdf:
        count = _within_limit(pdf.page_count, options)
        progress = Progress(count, None)
        for index in range(start, min(stop, count)):
            if count > 1:
                report(progress)
            progress = Progress(count, _survey_page(pdf, index, options))
        return progress


@cache
def _load_parser() -> None:
    """Modules are never garbage, so the collector need not go through them, as they load or later."""
    gc.disable()
    import docmill.extraction.formats.pdf.text_layer  # noqa: F401

    gc.freeze()
    gc.enable()


def _survey_page(pdf: "Pdf", index: int, options: Options) -> Surveyed:
    from docmill.extraction.formats.pdf.text_layer import layer_page, read_text_layer

    try:
        with pdf.page(index) as page:
            found = read_text_layer(pdf, page, options)
            return "needs OCR" if found.regions else layer_page(page, index + 1, found.valid, found.warnings, options)
    except ExtractionError as error:
        return error


def count_image_pages(parcel: SourceHandle, options: Options) -> int:
    from docmill.extraction.formats.image import count_frames

    return _within_limit(count_frames(unpack(parcel)), options)


def _within_limit(count: int, options: Options) -> int:
    if count > options.max_pages:
        raise ExtractionError(
            "TOO_MANY_PAGES",
            f"The file has {count} pages, more than {options.max_pages}. Split it, or raise max_pages.",
        )
    return count


def recognise_pdf(parcel: SourceHandle, index: int, options: Options, engine: "Engine") -> Page:
    from docmill.extraction.formats.pdf.document import open_pdf
    from docmill.extraction.formats.pdf.recognition import recognise_page

    with open_pdf(unpack(parcel)) as pdf:
        return recognise_page(pdf, index, options, engine)


def recognise_image(parcel: SourceHandle, index: int, options: Options, engine: "Engine") -> Page:
    import numpy as np

    from docmill.extraction.formats.image import read_frame
    from docmill.extraction.layout import lay_out

    frame = read_frame(unpack(parcel), index, max_pixels=options.max_pixels)

    from docmill.extraction.ocr.pipeline import recognize_image

    reading = recognize_image(frame, engine)
    boxes = np.array([word[1:5] for word in reading.words]).T
    text = lay_out([word.text for word in reading.words], boxes, reading=options.layout == "reading")
    words = tuple(placed(word, reading.source_box(word)) for word in reading.words) if options.words else ()
    warnings = reading.warnings if text else (*reading.warnings, "OCR found no text on the page.")
    return Page(index + 1, text, "ocr", reading.confidence, reading.engine, *frame.size, "px", warnings, words)


def picture_of_page(parcel: SourceHandle, is_pdf: bool, index: int, longest_side: int, options: Options) -> bytes:
    """The page as a viewer shows it, as a JPEG."""
    import io

    from PIL import Image

    if is_pdf:
        from docmill.extraction.formats.pdf.document import open_pdf

        with open_pdf(unpack(parcel)) as pdf, pdf.page(index) as page:
            picture = Image.fromarray(page.render(longest_side / max(page.width, page.height), colour=True))
    else:
        from docmill.extraction.formats.image import read_frame

        picture = read_frame(unpack(parcel), index, max_pixels=options.max_pixels)
        picture.thumbnail((longest_side, longest_side))
    jpeg = io.BytesIO()
    picture.save(jpeg, "JPEG", quality=80)
    return jpeg.getvalue()
