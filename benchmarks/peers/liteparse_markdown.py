"""Usage: liteparse_markdown.py OUT_DIR FILE... Writes liteparse's Markdown of each PDF."""

import sys
from pathlib import Path

from liteparse import LiteParse


def main():
    folder, *paths = sys.argv[1:]
    parser = LiteParse(ocr_enabled=False, num_workers=1, quiet=True, output_format="markdown")
    for path in map(Path, paths):
        Path(folder, f"{path.stem}.md").write_bytes(parser.parse(path).text.encode(errors="replace"))


if __name__ == "__main__":
    main()
