"""The HTML of `docmill inspect`. Everything that comes from the file is escaped, and the page may load nothing."""

import base64
import bisect
import hashlib
import re
from collections import defaultdict
from html import escape
from importlib.resources import files
from pathlib import Path

from docmill.app.atomic_file import write_atomically
from docmill.extraction import Extraction, ExtractionPool, Page, Word

_MIN_CONFIDENCE = 0.9  # A word below this is marked for a person to check.
_IMAGE_SIDE_PIXELS = 1800  # This gives an A4 page about 150 dpi, at which small print is legible.
_VERTICAL_WEIGHT = 20  # A word far along the same line is a likelier neighbor than one on the next line.
_SEARCH_RADIUS = 50  # This is more than a line has of one word, and it keeps the time linear in the number of words.
_METHODS = {"text": "text layer", "ocr": "OCR", "mixed": "text layer and OCR", "missing": "not read"}


def write_inspect_page(pool: ExtractionPool, file: Path, target: Path) -> None:
    """Extract a file, and write the page that shows how it was read. The pool must keep words."""
    result = pool.read(file)
    numbers = [page.number for page in result.pages if page.method != "missing"]
    images = dict(zip(numbers, pool.page_images(file, numbers, _IMAGE_SIDE_PIXELS), strict=True))
    target.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(target, [_render(file.name, result, images).encode(errors="replace")])


def _render(name: str, result: Extraction, images: dict[int, bytes]) -> str:
    """`images` has a JPEG for the number of each page that was read."""
    style = files("docmill.app").joinpath("inspect.css").read_text("utf-8")
    script = files("docmill.app").joinpath("inspect.js").read_text("utf-8")
    policy = f"default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)}"
    doubtful_count = sum(_is_doubtful(word) for page in result.pages for word in page.words)
    facts = [_count(len(result.pages), "page"), result.language, result.engine, f"confidence {result.confidence:.0%}"]
    return f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(name)} - docmill</title>
<style>{style}</style>
<header>
<h1>{escape(name)}</h1>
<p>{escape(" · ".join(facts))}</p>
<p><mark>{_count(doubtful_count, "doubtful word")}</mark> (under {_MIN_CONFIDENCE:.0%})
<button id="next"{"" if doubtful_count else " disabled"}>Show next</button>
<label><input id="boxes" type="checkbox" checked> All boxes</label></p>
</header>
{"".join(_section(page, images.get(page.number)) for page in result.pages)}
<aside id="close-up" hidden><canvas width="640" height="150"></canvas><p></p></aside>
<script>{script}</script>
</html>
"""


def _section(page: Page, image: bytes | None) -> str:
    facts = _METHODS[page.method]
    if page.method in ("ocr", "mixed"):
        facts += f" · {page.engine} · confidence {page.confidence:.0%}"
    heading = f"<h2>Page {page.number} <small>{escape(facts)}</small></h2>"
    heading += "".join(f'<p class="warning">{escape(warning)}</p>' for warning in page.warnings)
    if image is None:
        return f"<section>{heading}</section>\n"
    boxes = "".join(
        f'<rect data-word="{number}"{" class=doubtful" if _is_doubtful(word) else ""} x="{word.left}" '
        f'y="{word.top}" width="{word.right - word.left:.2f}" height="{word.bottom - word.top:.2f}">'
        f"<title>{escape(word.text)} ({word.confidence:.0%})</title></rect>"
        for number, word in enumerate(page.words)
    )
    return (
        f'<section>{heading}<div class="pair"><figure>'
        f'<img alt="Page {page.number}" src="data:image/jpeg;base64,{base64.b64encode(image).decode()}">'
        f'<svg viewBox="0 0 {page.width} {page.height}" preserveAspectRatio="none">{boxes}</svg>'
        f"</figure><pre>\n{_linked_text(page)}</pre></div></section>\n"
    )


def _linked_text(page: Page) -> str:
    """Link each word of the text to its box. Among equal words, the box nearest to the previous word is chosen."""
    unlinked: dict[str, list[tuple[float, float, int]]] = defaultdict(list)
    for top, left, number in sorted((word.top, word.left, number) for number, word in enumerate(page.words)):
        unlinked[page.words[number].text].append((top, left, number))
    parts = []
    position = (0.0, 0.0)
    line_start = position
    for space, text in re.findall(r"([ \n]*)([^ \n]+)", page.text):
        parts.append(space)
        if not unlinked[text]:
            parts.append(escape(text))
            continue
        starts_line = "\n" in space
        number = _pop_nearest(unlinked[text], *(line_start if starts_line else position))
        word = page.words[number]
        position = (word.top, word.right)
        if starts_line:
            line_start = (word.top, word.left)
        tag = "mark" if _is_doubtful(word) else "span"
        parts.append(f'<{tag} data-word="{number}">{escape(text)}</{tag}>')
    return "".join(parts)


def _pop_nearest(boxes: list[tuple[float, float, int]], y: float, x: float) -> int:
    """Remove the box nearest to a point from a sorted list of (top, left, word number), and return its number."""
    middle = bisect.bisect(boxes, (y, x))
    nearby = range(max(middle - _SEARCH_RADIUS, 0), min(middle + _SEARCH_RADIUS, len(boxes)))
    nearest = min(nearby, key=lambda index: _VERTICAL_WEIGHT * abs(boxes[index][0] - y) + abs(boxes[index][1] - x))
    return boxes.pop(nearest)[2]


def _is_doubtful(word: Word) -> bool:
    return word.confidence < _MIN_CONFIDENCE or "\ufffd" in word.text


def _count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
