"""Measures how the cost of a mail or an archive grows with its attachments, and how soon a bomb is refused."""

import gzip
import os
from functools import partial

from benchmarks.machine import processor
from benchmarks.timing import cpu_seconds
from docmill.core.errors import ExtractionError
from docmill.extraction import ExtractionPool, Options
from docmill.extraction.formats.mail.mapi import Tag
from tests.support.containers import eml, msg, pdf_holding, tarred, tnef, zipped
from tests.support.files import raw_pdf, shown

ROUNDS = int(os.environ.get("BENCH_ROUNDS", "3"))
FEW = 100
FACTOR = 10
MAX_GROWTH = 11
BOMB_MEGABYTES = 1024
MAIL_DEPTH = 1000

CONTAINERS = {
    "ZIP": zipped,
    "tar.gz": partial(tarred, compression="gz"),
    "EML": eml,
    "MSG": lambda files: msg({}, [{Tag.FILE_NAME: name, Tag.ATTACHMENT_DATA: data} for name, data in files.items()]),
    "winmail.dat": lambda files: tnef({}, [(name.encode(), data) for name, data in files.items()]),
    "PDF portfolio": partial(pdf_holding, is_portfolio=True),
}


def invoices(count):
    text = "is due within thirty days of the date that is printed above."
    return {f"{number:04}.pdf": raw_pdf(shown(f"Invoice {number} {text}")) for number in range(count)}


def cpu_of(action):
    """The CPU time of this process and its children."""
    before = cpu_seconds(os.getpid())
    action()
    return cpu_seconds(os.getpid()) - before


def read_all(pool, data, count, times):
    for _ in range(times):
        result = pool.read(data)
        assert (len(result.children), result.unread_attachments) == (count, 0)


def refuse(pool, data):
    try:
        pool.read(data)
    except ExtractionError as error:
        assert error.code == "FILE_TOO_LARGE", error
    else:
        raise AssertionError("The bomb was read.")


def bombs():
    zeros = bytes(BOMB_MEGABYTES // 8 << 20)
    level = b"From: a@example.com\nMIME-Version: 1.0\nContent-Type: message/rfc822\n\n"
    return {
        "ZIP of 1 GB of zeros": zipped(dict.fromkeys("abcdefgh", zeros)),
        "gzip of 1 GB of zeros": gzip.compress(zeros) * 8,
        "Mail nested 1,000 deep": level * MAIL_DEPTH,
    }


def main():
    print(f"{processor()}. CPU time, the least of {ROUNDS} rounds.\n")
    print(f"| Container | {FEW} PDFs, ms | {FEW * FACTOR} PDFs, ms | Growth (target: at most {MAX_GROWTH}) |")
    print("|---|--:|--:|--:|")
    with ExtractionPool(Options(processes=1)) as pool:
        for name, make in CONTAINERS.items():
            # The small file is read ten times, because the system counts CPU time in steps of 10 ms.
            read_few = partial(read_all, pool, make(invoices(FEW)), FEW, FACTOR)
            read_many = partial(read_all, pool, make(invoices(FEW * FACTOR)), FEW * FACTOR, 1)
            pool.read(make(invoices(1)))
            rounds = [(cpu_of(read_few) / FACTOR, cpu_of(read_many)) for _ in range(ROUNDS)]
            few, many = map(min, zip(*rounds, strict=True))
            print(f"| {name} | {1000 * few:.0f} | {1000 * many:.0f} | {many / few:.1f} |", flush=True)
        print("\n| Input | CPU ms until it is refused |\n|---|--:|")
        for name, data in bombs().items():
            print(f"| {name} | {1000 * cpu_of(partial(refuse, pool, data)):.0f} |")


if __name__ == "__main__":
    main()
