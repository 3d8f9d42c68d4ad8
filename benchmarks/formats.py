"""Office files, mail and archives: CPU beside Apache Tika, both warm, and growth with the number of rows."""

import io
import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil
import xlwt

from benchmarks.choosing import chosen, rounds, scaled
from docmill.extraction import ExtractionPool, Options
from tests.extraction.formats.office.files import docx, open_document, xlsx
from tests.support import SHARED
from tests.support.java import classpath, compile_java, java_command

TIKA = ("org.apache.tika:tika-core:3.3.3", "org.apache.tika:tika-parsers-standard-package:3.3.3")
CORPUS = SHARED / "corpus/formats/files"
WARM_UP_PASSES = 40  # Java compiles its hot code during these.
TIMED_PASSES = 10
ROWS = 2000
OPTIONS = Options(processes=1, ocr_mode="never", attachments=True)


def invoice_rows(count):
    return [[f"INV-{number}", f"Copy paper, lot {number}", number % 50, number * 1.25] for number in range(count)]


def markup(rows, row_template, cell_template):
    return "".join(row_template % "".join(cell_template % value for value in row) for row in rows)


def make_xlsx(rows):
    def fill(book):
        sheet = book.add_worksheet()
        sheet.set_column("D:D", None, book.add_format({"num_format": "#,##0.00"}))
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)

    return xlsx(fill)


def make_xls(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Sheet")
    for number, row in enumerate(rows):
        for column, value in enumerate(row):
            sheet.write(number, column, value)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def make_open_document(kind, rows):
    cell = "<table:table-cell><text:p>%s</text:p></table:table-cell>"
    table = markup(rows, "<table:table-row>%s</table:table-row>", cell)
    return open_document(kind, f"<table:table>{table}</table:table>")


def make_docx(rows):
    table = markup(rows, "<w:tr>%s</w:tr>", "<w:tc><w:p><w:r><w:t>%s</w:t></w:r></w:p></w:tc>")
    return docx(f"<w:tbl>{table}</w:tbl>")


MAKERS = {
    "XLSX": make_xlsx,
    "XLS": make_xls,
    "ODS": lambda rows: make_open_document("spreadsheet", rows),
    "ODT": lambda rows: make_open_document("text", rows),
    "DOCX": make_docx,
    "RTF": lambda rows: (r"{\rtf1" + markup(rows, r"\trowd\intbl %s\row", r"%s\cell ") + "}").encode(),
    "HTML": lambda rows: ("<html><table>" + markup(rows, "<tr>%s", "<td>%s")).encode(),
    "CSV": lambda rows: markup(rows, "%s\n", "%s;").encode(),
}


def own_cpu_seconds():
    """This process and those that read files for it, which are the children that are not Java."""
    children = [child for child in psutil.Process(os.getpid()).children(recursive=True) if child.name() != "java"]
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in children)


def docmill_seconds(pool, files, passes):
    before = own_cpu_seconds()
    for _ in range(passes):
        for file in files:
            pool.read(file)
    return own_cpu_seconds() - before


def tika_seconds(tika, passes):
    print(passes, file=tika.stdin, flush=True)
    return float(next(line for line in tika.stdout if line.startswith("seconds ")).split()[1])


def input_files(folder):
    if CORPUS.exists():
        return sorted(CORPUS.iterdir())
    print(f"The files were generated, because {CORPUS} is missing.\n")
    for name in ("XLSX", "XLS", "RTF", "HTML", "CSV"):  # The others lack parts that Tika demands.
        (folder / name).write_bytes(MAKERS[name](invoice_rows(50)))
    return sorted(folder.iterdir())


def beside_tika(folder):
    paths = input_files(folder)
    files = [path.read_bytes() for path in paths]
    driver = compile_java([Path(__file__).with_name("peers") / "TikaText.java"], classpath(*TIKA))
    command = java_command(driver, "TikaText", *paths, options=())
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    passes = scaled(TIMED_PASSES)
    with ExtractionPool(OPTIONS) as pool, subprocess.Popen(command, text=True, **pipes) as tika:
        docmill_seconds(pool, files, 1)
        tika_seconds(tika, scaled(WARM_UP_PASSES))
        times = [(docmill_seconds(pool, files, passes), tika_seconds(tika, passes)) for _ in range(rounds(5))]
    ours, theirs = (1000 * median(each) / passes / len(files) for each in zip(*times, strict=True))
    print("| Files | docmill, CPU ms a file | Tika 3.3.3 | Ratio |\n|--:|--:|--:|--:|")
    print(f"| {len(files)} | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f}× |")


def growth(folder):
    count = scaled(ROWS)
    print(f"| Format | {count:,} rows, CPU ms | {10 * count:,} rows | Ratio |\n|---|--:|--:|--:|")
    with ExtractionPool(OPTIONS) as pool:
        for name, make in MAKERS.items():
            small = make(invoice_rows(count))
            large = make(invoice_rows(10 * count))
            assert f"INV-{count - 1} " in pool.read(small).text
            # The small file is read ten times, since a child's CPU time is counted in hundredths of a second.
            times = [
                (docmill_seconds(pool, [small], 10) / 10, docmill_seconds(pool, [large], 1)) for _ in range(rounds(5))
            ]
            few, many = (1000 * median(each) for each in zip(*times, strict=True))
            print(f"| {name} | {few:.0f} | {many:.0f} | {many / few:.1f}× |")


def main():
    for measure in chosen(__doc__, beside_tika, growth):
        print()
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder))


if __name__ == "__main__":
    main()
