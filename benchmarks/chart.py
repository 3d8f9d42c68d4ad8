"""Draws docs/images/extraction.svg from the tables in docs/explanation/benchmarks-extraction.md."""

from html import escape

from tests.support import PROJECT

# Sizes in pixels.
ROW_HEIGHT = 22
LONGEST_BAR = 170
LABEL_WIDTH = 130
PANEL_WIDTH = 360


def table(text, heading):
    """Each row's name and numbers."""
    rows = text[text.index(heading) :].split("\n\n")[0].splitlines()[2:]
    cells = [[cell.strip(" ×%") for cell in row.strip("|").split("|")] for row in rows]
    return {name: list(map(float, numbers)) for name, *numbers in cells if "--engine" not in name}


def panel(title, values, x, y):
    yield f'<text x="{x}" y="{y}" font-weight="bold">{escape(title)}</text>'
    for number, (name, value) in enumerate(sorted(values.items(), key=lambda pair: pair[1]), 1):
        base = y + ROW_HEIGHT * number
        length = max(LONGEST_BAR * value / max(values.values()), 1)
        colour = "#0b6bcb" if name == "docmill" else "#a8b0b8"
        yield f'<text x="{x}" y="{base}">{escape(name)}</text>'
        yield f'<rect x="{x + LABEL_WIDTH}" y="{base - 12}" width="{length:.0f}" height="15" fill="{colour}"/>'
        yield f'<text x="{x + LABEL_WIDTH + length + 5:.0f}" y="{base}">{value:.1f}</text>'


def main():
    text = (PROJECT / "docs/explanation/benchmarks-extraction.md").read_text()
    pdf = table(text, "| | Row |")
    ocr = table(text, "| Word F1 |")
    parts = [
        *panel("Table cells out of their column, %", {name: 100 - row[2] for name, row in pdf.items()}, 12, 24),
        *panel("Text layer: CPU ms a page", {name: row[4] for name, row in pdf.items()}, 12 + PANEL_WIDTH, 24),
        *panel("OCR: word errors, %", {name: 100 - 100 * row[4] for name, row in ocr.items()}, 12, 200),
        *panel("OCR: CPU s a page, cold", {name: row[-1] for name, row in ocr.items()}, 12 + PANEL_WIDTH, 200),
    ]
    width = 2 * PANEL_WIDTH + 12
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="284" font-family="sans-serif"'
    lines = [f'{head} font-size="12">', '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"]
    (PROJECT / "docs/images/extraction.svg").write_text("\n".join(lines))


if __name__ == "__main__":
    main()
