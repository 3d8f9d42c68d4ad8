"""The two jobs that make a searchable PDF, in a child process: a check before OCR, and the writing after it.

Each report restarts the job's time limit, so that limit is for one page.
"""

import io
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO, BinaryIO, cast

import pikepdf
from pikepdf import Matrix, Name

from docmill.core.errors import ExtractionError
from docmill.extraction.formats.pdf.document import open_pdf
from docmill.extraction.formats.registry import PDF, FileType
from docmill.extraction.jobs import detect
from docmill.extraction.searchable.conformance import remove_unproven_claims
from docmill.extraction.searchable.existing_text import new_words, remove_invisible_text
from docmill.extraction.searchable.font import GlyphlessFont
from docmill.extraction.searchable.image_pages import add_image_pages
from docmill.extraction.searchable.invisible_text import add_invisible_text
from docmill.extraction.searchable.model import PdfOptions
from docmill.extraction.searchable.straightening import straighten
from docmill.extraction.sources import SourceHandle, open_handle
from docmill.extraction.words import Word
from docmill.isolation import report
from docmill.settings.extraction import Options

WordsByPage = Mapping[int, Sequence[Word]]

_CHUNK_BYTES = 1 << 22
_IMAGE_PDF_VERSION = "1.5"  # This is the first with 16 bits for a colour.
_PKCS7_SIGNED_DATA = b"\x06\x09*\x86H\x86\xf7\r\x01\x07\x02"
_PKCS7_HEADER_BYTES = 20

# pikepdf would print a traceback for damaged metadata, which is copied as it is.
logging.getLogger("pikepdf").addHandler(logging.NullHandler())


def check(handle: SourceHandle, file_types: Sequence[FileType], options: Options, pdf_options: PdfOptions) -> None:
    """Refuse a file that cannot be made searchable."""
    media_type = detect(handle, file_types)
    if media_type.startswith("image/"):
        return
    if media_type != PDF.media_type:
        raise ExtractionError(
            "UNSUPPORTED_TYPE",
            f"Only a PDF or an image can become a searchable PDF, and this is {media_type}. "
            "Choose another --format, or save the scans in it as files of their own.",
        )
    file = open_handle(handle)
    with _open(file, options.password) as pdf:
        if not pdf_options.invalidate_signatures and _is_signed(pdf, file):
            raise ExtractionError(
                "SIGNED_PDF",
                "The PDF is digitally signed, and a text layer would invalidate the signature. "
                "Add --invalidate-signatures to make a searchable copy all the same.",
            )


def write(
    handle: SourceHandle, file_types: Sequence[FileType], words: WordsByPage, options: Options, pdf_options: PdfOptions
) -> list[str]:
    """Report the new file in pieces, and return the warnings. `words` has those from OCR, by their page's number."""
    file = open_handle(handle)
    warnings: list[str] = []
    if detect(handle, file_types) == PDF.media_type:
        output = _from_pdf(file, words, options, pdf_options, warnings)
    else:
        output = _from_image(file, words, options, pdf_options)
    output.seek(0)
    while chunk := output.read(_CHUNK_BYTES):
        report(chunk)
    return warnings


def _from_image(file: IO[bytes], words: WordsByPage, options: Options, pdf_options: PdfOptions) -> IO[bytes]:
    with pikepdf.new() as pdf:
        font = GlyphlessFont(pdf)
        for number, to_page in enumerate(add_image_pages(pdf, file, options.max_pixels), 1):
            if number in words:
                page = pdf.pages[number - 1]
                if pdf_options.straighten:
                    to_page = straighten(page, words[number], to_page)
                add_invisible_text(pdf, page, words[number], to_page, font)
            report(b"")
        font.finish()
        return _save(pdf, min_version=_IMAGE_PDF_VERSION)


def _from_pdf(
    file: IO[bytes], words: WordsByPage, options: Options, pdf_options: PdfOptions, warnings: list[str]
) -> IO[bytes]:
    """A file that lacks no text is returned as it is."""
    with _open(file, options.password) as pdf:
        has_lost_text = pdf_options.redo_ocr and _remove_earlier_ocr(pdf, words)
        current = _save(pdf) if has_lost_text else file
        has_gained_text = _add_missing_words(pdf, current, words, options, pdf_options, warnings)
        if not (has_lost_text or has_gained_text):
            return file
        if _is_signed(pdf, file):
            warnings.append("The copy's digital signature is no longer valid. Keep the source.")
        output = _save(pdf)
        removed_claims = remove_unproven_claims(pdf, output)
        warnings += removed_claims
        return _save(pdf) if removed_claims else output


def _remove_earlier_ocr(pdf: pikepdf.Pdf, words: WordsByPage) -> bool:
    is_changed = False
    for number in words:
        is_changed |= remove_invisible_text(pdf, pdf.pages[number - 1])
        report(b"")
    return is_changed


def _add_missing_words(
    pdf: pikepdf.Pdf,
    file: IO[bytes],
    words: WordsByPage,
    options: Options,
    pdf_options: PdfOptions,
    warnings: list[str],
) -> bool:
    """`file` has the same pages as `pdf`. PDFium reads it, as it did for OCR. Return whether any word was added."""
    font = GlyphlessFont(pdf)
    is_changed = False
    disputed = 0
    not_straightened = []
    file.seek(0)
    with open_pdf(file, options.password) as reader:
        if reader.page_count != len(pdf.pages):
            raise _damaged()
        for number, page_words in words.items():
            with reader.page(number - 1) as page:
                missing = new_words(reader, page, page_words, options)
                to_page = Matrix(*page.from_shown)
            target = pdf.pages[number - 1]
            if pdf_options.straighten and (missing.page_has_text or target.get(Name.Annots)):
                not_straightened.append(str(number))
            elif pdf_options.straighten:
                to_page = straighten(target, page_words, to_page)
            if missing.words:
                add_invisible_text(pdf, target, missing.words, to_page, font)
                is_changed = True
            disputed += missing.disputed
            report(b"")
    font.finish()
    if disputed:
        count = "1 word" if disputed == 1 else f"{disputed} words"
        warnings.append(
            f"The text of an earlier OCR was kept, though {count} now read differently. "
            "--redo-ocr replaces such text if it is invisible."
        )
    if not_straightened:
        warnings.append(f"Pages that have text or annotations were not straightened: {', '.join(not_straightened)}.")
    return is_changed


def _is_signed(pdf: pikepdf.Pdf, file: IO[bytes]) -> bool:
    """An empty signature field does not count. A PKCS #7 envelope around the PDF, as in a .p7m file, does."""
    file.seek(0)
    if _PKCS7_SIGNED_DATA in file.read(_PKCS7_HEADER_BYTES) or Name.Perms in pdf.Root:
        return True
    dictionaries = (each for each in pdf.objects if isinstance(each, pikepdf.Dictionary))
    candidates = (each for dictionary in dictionaries for each in (dictionary, dictionary.get(Name.V)))
    return any(isinstance(each, pikepdf.Dictionary) and Name.ByteRange in each for each in candidates)


@contextmanager
def _open(file: IO[bytes], password: str | None) -> Iterator[pikepdf.Pdf]:
    stream = cast(BinaryIO, file)
    try:
        try:
            pdf = pikepdf.open(stream)  # One password serves a whole run, and most of its files need none.
        except pikepdf.PasswordError:
            pdf = pikepdf.open(stream, password=password or "")
        with pdf:
            yield pdf
    except (pikepdf.PdfError, pikepdf.PasswordError) as error:
        with open_pdf(file, password):  # This refuses a locked or corrupt file in the same words as extraction does.
            raise _damaged() from error


def _save(pdf: pikepdf.Pdf, min_version: str = "") -> IO[bytes]:
    """Streams are copied as they are, and an encrypted file keeps its passwords and permissions."""
    output = io.BytesIO()
    pdf.save(
        output,
        min_version=min_version,
        compress_streams=False,
        fix_metadata_version=False,
        encryption=pdf.is_encrypted,
        deterministic_id=not pdf.is_encrypted,
        progress=lambda _: report(b""),
    )
    return output


def _damaged() -> ExtractionError:
    return ExtractionError("CORRUPT_FILE", "The PDF is too damaged to be written again. Get a new copy of it.")
