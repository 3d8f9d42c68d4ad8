"""The HTML of `docmill inspect`. Everything that comes from the file is escaped, and the page may load nothing.

A word's box, and its text, share the attribute `data-item`. So do those of every other thing that has a box.
"""

import base64
import hashlib
from collections.abc import Iterable
from html import escape
from importlib.resources import files
from itertools import groupby
from pathlib import Path

from docmill.app.atomic_file import write_atomically
from docmill.app.inspect_boxes import box_element
from docmill.app.inspect_fields import ShownField, field_boxes, field_list, fields_by_page
from docmill.app.inspect_tables import table_boxes, table_elements
from docmill.extraction import Extraction, ExtractionPool, Page, Word
from docmill.invoices import Invoice, Labels, find_invoice, invoice_options

_IMAGE_SIDE_PIXELS = 1800  # This gives an A4 page about 150 dpi, at which small print is legible.
_METHODS = {"text": "text layer", "ocr": "OCR", "mixed": "text layer and OCR", "missing": "not read"}


def write_inspect_page(pool: ExtractionPool, file: Path, target: Path, labels: Labels) -> None:
    """Write the page that shows how a file is read. The pool must keep words, blocks and invoice data."""
    result = pool.read(file)
    # Fields that were found in another text would not be those that `docmill invoice` gives.
    invoice = find_invoice(result, labels) if pool.options == invoice_options(pool.options) else None
    numbers = [page.number for page in result.pages if page.width]  # A missing page has no size, and nor has mail.
    images = dict(zip(numbers, pool.page_images(file, numbers, _IMAGE_SIDE_PIXELS), strict=True))
    target.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(target, [render_page(file.name, result, images, invoice).encode(errors="replace")])


def render_page(name: str, result: Extraction, images: dict[int, bytes], invoice: Invoice | None = None) -> str:
    """`images` has a JPEG for the number of each page that can be drawn."""
    style = files("docmill.app").joinpath("inspect.css").read_text("utf-8")
    script = files("docmill.app").joinpath("inspect.js").read_text("utf-8")
    fields = fields_by_page(invoice) if invoice else {}
    policy = (
        f"default-src 'none'; img-src data:; worker-src blob:; style-src {_digest(style)}; script-src {_digest(script)}"
    )
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(name)} - docmill</title>
<style>{style}</style>
{_header(name, result, fields, has_invoice=invoice is not None)}
{_file_warnings(result, invoice)}
{"".join(_section(page, images.get(page.number), fields.get(page.number, [])) for page in result.pages)}
<aside id="close-up" hidden><canvas width="640" height="150"></canvas><p></p></aside>
<script>{script}</script>
</html>
"""


def _header(name: str, result: Extraction, fields: dict[int, list[ShownField]], *, has_invoice: bool) -> str:
    facts = [_count(len(result.pages), "page"), result.language, result.engine, f"confidence {result.confidence:.0%}"]
    if not has_invoice:
        facts.append("invoice fields need the physical layout, without hidden text")
    words = [word for page in result.pages for word in page.words]
    counts = {
        "doubtful": (sum(word.doubtful for word in words), "doubtful word"),
        "hidden": (sum(len(page.hidden_words) for page in result.pages), "hidden word"),
        "unread": (sum(len(page.unread_lines) for page in result.pages), "unread line"),
        "table": (sum(bool(table.box) for page in result.pages for table in page.tables), "table"),
        "field": (sum(bool(field.box) for each in fields.values() for field in each), "field"),
    }
    buttons = "".join(
        f'<button class="{kind}" data-next="{kind}" title="Show the next one"{"" if count else " disabled"}>'
        f"{_count(count, noun)}</button>"
        for kind, (count, noun) in counts.items()
    )
    return f"""<header>
<div><h1>{escape(name)}</h1>
<p>{escape(" · ".join(facts))}</p>
<p id="legend"><span class="ocr">{_count(sum(word.from_ocr for word in words), "word")} from OCR</span>{buttons}
<label><input id="boxes" type="checkbox" checked> All boxes</label></p></div>
<div><input id="pattern" type="search" aria-label="Regular expression" spellcheck="false" autocomplete="off"
placeholder="Try a regular expression, such as Total\\s+(\\S+)">
<label><input id="multiline" type="checkbox" checked> ^ and $ match at each line</label>
<output id="summary"></output></div>
<ol id="matches"></ol>
</header>"""


def _file_warnings(result: Extraction, invoice: Invoice | None) -> str:
    """An invoice repeats the warnings of its pages, which are shown with them. Other files need no word on fields."""
    warnings = []
    if names := [*(child.name for child in result.children), *result.skipped_attachments]:
        warnings.append(f"The files inside this one are not shown: {', '.join(names)}")
    if invoice and invoice.fields:
        warnings += [warning for warning in invoice.warnings if warning not in result.warnings]
    return _warnings(warnings)


def _warnings(warnings: Iterable[str]) -> str:
    return "".join(f'<p class="warning">{escape(warning)}</p>' for warning in warnings)


def _section(page: Page, image: bytes | None, fields: list[ShownField]) -> str:
    facts = _METHODS[page.method]
    if page.method in ("ocr", "mixed"):
        facts += f" · {page.engine} · confidence {page.confidence:.0%}"
    heading = f"<h2>Page {page.number} <small>{escape(facts)}</small></h2>"
    heading += _warnings(page.warnings)
    heading += field_list(fields, has_image=image is not None)
    if page.method == "missing":
        return f"<section>{heading}</section>\n"
    if image is None:
        return f'<section>{heading}<pre class="alone">\n{escape(page.text)}</pre></section>\n'
    return (
        f'<section>{heading}{_hidden_words(page)}{_unread_links(page)}<div class="pair"><figure>'
        f'<img alt="Page {page.number}" src="data:image/jpeg;base64,{base64.b64encode(image).decode()}">'
        f'<svg viewBox="0 0 {page.width} {page.height}" preserveAspectRatio="none">'
        f"{table_boxes(page)}{field_boxes(page, fields)}{_boxes(page)}</svg>"
        f'</figure><div class="beside"><pre>\n{_linked_text(page)}</pre>{table_elements(page)}</div></div></section>\n'
    )


def _boxes(page: Page) -> str:
    """Visible words come last, so that the pointer finds them and not the hidden words below them."""
    boxes = []
    for number, line in enumerate(page.unread_lines, 1):
        boxes.append(box_element(page, f"unread-{number}", "unread", line, "This line could not be read"))
    for number, hidden in enumerate(page.hidden_words):
        boxes.append(box_element(page, f"hidden-{number}", "hidden", hidden[1:5], f"{hidden.text} (hidden)"))
    for number, word in enumerate(page.words):
        source = f"OCR, {word.confidence:.0%}" if word.from_ocr else "text layer"
        label = f"{word.text} ({source}{', doubtful' if word.doubtful else ''})"
        boxes.append(box_element(page, f"word-{number}", _classes(word), word[1:5], label))
    return "".join(boxes)


def _linked_text(page: Page) -> str:
    parts = []
    end = 0
    for number, word in enumerate(page.words):
        parts.append(escape(page.text[end : word.offset]))
        parts.append(f'<span data-item="word-{number}" class="{_classes(word)}">{escape(word.text)}</span>')
        end = word.offset + len(word.text)
    return "".join(parts) + escape(page.text[end:])


def _hidden_words(page: Page) -> str:
    rows = []
    for reason, group in groupby(enumerate(page.hidden_words), lambda pair: pair[1].reason):
        words = (
            f'<span data-item="hidden-{number}" class="hidden">{escape(word.text)}</span>' for number, word in group
        )
        rows.append(f"<p>Hidden ({reason.replace('_', ' ')}): {' '.join(words)}</p>")
    return f'<div class="left-out">{"".join(rows)}</div>' if rows else ""


def _unread_links(page: Page) -> str:
    links = [
        f'<a href="#page-{page.number}-unread-{number}" data-item="unread-{number}" class="unread">line {number}</a>'
        for number in range(1, len(page.unread_lines) + 1)
    ]
    return f'<div class="left-out"><p>Not read: {" ".join(links)}</p></div>' if links else ""


def _classes(word: Word) -> str:
    return ("ocr" if word.from_ocr else "digital") + (" doubtful" if word.doubtful else "")


def _count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
