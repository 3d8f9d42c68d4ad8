import re

import pytest

from docmill import ConfigError
from docmill.invoices import load_labels
from docmill.invoices.label_files import KINDS
from tests.invoices.reading import invoice_of, values
from tests.support import PROJECT

SPANISH = """
invoice_number = ["{número|nº} de factura"]
issue_date = ["fecha"]
amount_due = ["importe a pagar"]
months = ["enero", "febrero", "marzo|mzo", "a", "b", "c", "d", "e", "f", "g", "h", "i"]
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_users_labels_are_added_to_the_built_in_ones(tmp_path, encoding):
    (tmp_path / "spa.toml").write_text(SPANISH, encoding, newline="\r\n")
    text = "NUMERO DE FACTURA: 17\nFecha: 7 marzo 2025\nImporte a pagar  45,00\nFörfallodatum  2025-04-06"
    found = values(invoice_of(text, labels=load_labels([tmp_path / "spa.toml"])))
    assert found == {
        "invoice_number": "17",
        "issue_date": "2025-03-07",
        "due_date": "2025-04-06",
        "total": "45.00",
        "amount_due": "45.00",
    }
    assert values(invoice_of(text)) == {"due_date": "2025-04-06"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot be read"),
        (b"total = [", "not TOML"),
        ('total = ["Beløb"]'.encode("latin-1"), "UTF-8"),
        (b'totals = ["a"]', "'totals' is no kind of label. Choose from"),
        (b'total = "a"', "must be a list"),
        (b'total = ["{a|b"]', "braces"),
        (b'total = ["12"]', "without letters"),
        (b'total = ["' + b"{a|b}" * 40 + b'"]', "more than 1000 spellings"),
        (b'months = ["enero"]', "twelve"),
    ],
)
def test_a_wrong_file_is_refused_with_its_name(tmp_path, content, message):
    if content:
        (tmp_path / "own.toml").write_bytes(content)
    with pytest.raises(ConfigError, match=f"own.toml.*{message}"):
        load_labels([tmp_path / "own.toml"])


def test_the_reference_explains_every_kind_of_label():
    assert set(re.findall(r"`(\w+)`", (PROJECT / "docs/reference/invoices.md").read_text())) >= KINDS
