import pytest

from docmill.app.java_patterns import compile_java, find_matches, read_patterns
from docmill.core.errors import ConfigError
from tests.app.deployment import digital
from tests.support.running import docmill


@pytest.mark.parametrize(
    ("pattern", "text", "found"),
    [
        (r"No\.\h+(?<number>\d++)", "No.\u00a0 12", [("12",)]),
        (r"\w+", "Växjö", [("V",), ("xj",)]),
        (r"(?U)\w+", "Växjö", [("Växjö",)]),
        (r"\p{Lu}\p{L}+", "i Växjö", [("Växjö",)]),
        (r"[\p{Alpha}\d-]+", "a-1å", [("a-1",)]),
        (r"[^\S\n]x", "\nx x\u00a0x", [(" x",)]),
        (r"[a-z&&[^b]]+", "abc", [("a",), ("c",)]),
        (r"\Q1.5 (net)\E\R", "1.5 (net)\r\n", [("1.5 (net)\r\n",)]),
        (r"(?<q>['x])a\k<q>", "'ax xax", [("x",)]),
        (r"\\d", r"\d 1", [(r"\d",)]),
        (r"a\Z", "a\na\n", [("a",)]),
        (r"a\z", "a\n", []),
    ],
)
def test_patterns_mean_what_they_do_in_java(pattern, text, found):
    assert find_matches(compile_java(pattern), text) == found


def test_a_patterns_file_keeps_the_spaces_at_the_ends_of_a_pattern(tmp_path):
    (tmp_path / "patterns.txt").write_bytes(b"\xef\xbb\xbfTotal \r\n  \r\n No\\ \rIBAN")
    assert read_patterns(tmp_path / "patterns.txt") == ["Total ", " No\\ ", "IBAN"]


def test_a_bad_pattern_is_named():
    with pytest.raises(ConfigError, match=r"'Total \(' cannot be read"):
        compile_java("Total (")


def test_compare_shows_what_matches_differently_and_writes_nothing(real):
    def stored(name, source, java, **options):
        real.store.put(real.bucket, f"d/{name}", source)
        real.store.put(real.bucket, f"d/extracted-text/{name.split('.')[0]}.txt", java.encode(), **options)

    stored("same.pdf", digital("Invoice 17 Total 10.00"), "Invoice 17 Total 10.00")
    stored("spaced.pdf", digital("Invoice 18 Total 20.00"), "Invoice    18 Total    20.00")
    stored("other.pdf", digital("Invoice 19 Total 30.00"), "Invoice 19 Total 3\x1b0.00")
    stored("locked.pdf", b"%PDF-1.7 and no more", "Total 1.00")
    stored("ours.pdf", digital("Total 1.00"), "Total 2.00", metadata={"docmill-version": "1"})
    real.store.put(real.bucket, "d/twin.png", b"")
    stored("twin.pdf", digital("Total 1.00"), "Total 2.00")
    (real.folder / "patterns.txt").write_bytes(b"\xef\xbb\xbfInvoice\\s+\\d+ \r\n\r\nIBAN\r\n")
    before = list(real.store.scan(real.bucket)), sorted(real.folder.rglob("*"))

    result = docmill(
        "compare", real.bucket, "--pattern", r"Total\s+(\S+)", "--patterns", "patterns.txt", cwd=real.folder
    )

    [warning] = result.stderr.splitlines()
    assert (result.returncode, "ends with a space" in warning) == (1, True)
    lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
    start = lines.index(f"{real.bucket}/d/other.pdf")
    assert lines[start + 1 : start + 4] == [r"Total\s+(\S+)", r"Java: '3\x1b0.00'", "docmill: '30.00'"]
    assert lines[-5:-2] == [r"2 0 1 0 Total\s+(\S+)", r"2 1 0 0 Invoice\s+\d+", "0 0 0 3 IBAN"]
    assert lines[-1].startswith("Documents: 3 compared, 1 not read, 2 skipped")
    assert (list(real.store.scan(real.bucket)), sorted(real.folder.rglob("*"))) == before

    agreeing = docmill("compare", f"{real.bucket}/d/s", "--pattern", r"Total\s+(\S+)", "--limit", "1", cwd=real.folder)
    assert (agreeing.returncode, "1 compared" in agreeing.stdout) == (0, True)
