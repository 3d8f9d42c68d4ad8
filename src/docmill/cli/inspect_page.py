"""The HTML of `docmill inspect`. Everything that comes from the file is escaped, and the page may load nothing."""

import base64
import hashlib
import re
from collections import defaultdict
from html import escape
from importlib.resources import files

from docmill.extraction import Extraction, Page, Word

DOUBTFUL = 0.9
_METHODS = {"text": "text layer", "ocr": "OCR", "mixed": "text layer and OCR", "missing": "not read"}


def render(name: str, result: Extraction, pictures: dict[int, bytes]) -> str:
    """`pictures` has a JPEG for the number of each page that was read."""
    style, script = (files("docmill.cli").joinpath(f"inspect.{kind}").read_text("utf-8") for kind in ("css", "js"))
    policy = f"default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)}"
    doubts = sum(_is_doubtful(word) for page in result.pages for word in page.words)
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
<p><mark>{_count(doubts, "doubtful word")}</mark> (under {DOUBTFUL:.0%})
<button id="next"{"" if doubts else " disabled"}>Show next</button>
<label><input id="boxes" type="checkbox" checked> All boxes</label></p>
</header>
{"".join(_section(page, pictures.get(page.number)) for page in result.pages)}
<aside id="close-up" hidden><canvas width="640" height="150"></canvas><p></p></aside>
<script>{script}</script>
</html>
"""


def _section(page: Page, picture: bytes | None) -> str:
    facts = _METHODS[page.method]
    if page.method in ("ocr", "mixed"):
        facts += f" · {page.engine} · confidence {page.confidence:.0%}"
    heading = f"<h2>Page {page.number} <small>{escape(facts)}</small></h2>"
    heading += "".join(f'<p class="warning">{escape(warning)}</p>' for warning in page.warnings)
    if picture is None:
        return f"<section>{heading}</section>\n"
    boxes = "".join(
        f'<rect data-word="{number}"{" class=doubtful" * _is_doubtful(word)} x="{word.left}" y="{word.top}" '
        f'width="{word.right - word.left:.2f}" height="{word.bottom - word.top:.2f}">'
        f"<title>{escape(word.text)} ({word.confidence:.0%})</title></rect>"
        for number, word in enumerate(page.words)
    )
    return (
        f'<section>{heading}<div class="pair"><figure>'
        f'<img alt="Page {page.number}" src="data:image/jpeg;base64,{base64.b64encode(picture).decode()}">'
        f'<svg viewBox="0 0 {page.width} {page.height}" preserveAspectRatio="none">{boxes}</svg>'
        f"</figure><pre>\n{_linked_text(page)}</pre></div></section>\n"
    )


def _linked_text(page: Page) -> str:
    """Ties each word of the text to its box. Of words spelt alike, the one nearest to its neighbour is meant."""
    unplaced = defaultdict(list)
    for number, word in enumerate(page.words):
        unplaced[word.text].append(number)
    parts = []
    x = y = 0.0
    line_start = x, y
    for space, text in re.findall(r"([ \n]*)([^ \n]+)", page.text):
        parts.append(space)
        if not unplaced[text]:
            parts.append(escape(text))
            continue
        if new_line := "\n" in space:
            x, y = line_start
        _, number = min((abs(page.words[n].left - x) + 20 * abs(page.words[n].top - y), n) for n in unplaced[text])
        unplaced[text].remove(number)
        word = page.words[number]
        x, y = word.right, word.top
        line_start = (word.left, y) if new_line else line_start
        tag = "mark" if _is_doubtful(word) else "span"
        parts.append(f'<{tag} data-word="{number}">{escape(text)}</{tag}>')
    return "".join(parts)


def _is_doubtful(word: Word) -> bool:
    return word.confidence < DOUBTFUL or "\ufffd" in word.text


def _count(number: int, thing: str) -> str:
    return f"{number} {thing}{'s' * (number != 1)}"


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
