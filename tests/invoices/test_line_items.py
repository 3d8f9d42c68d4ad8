from tests.invoices.reading import invoice_of


def items(*pages):
    return [item[:5] for item in invoice_of(*pages).line_items]


HEADER = "Pos  Description          Qty  Unit price  VAT     Amount\n"


def test_wrapped_rows_on_two_pages_add_up():
    first = (
        "1    Desk lamp with a     3    1,249.00    25%   3,747.00\n"
        "     green shade\n"
        "     Carried forward                             3,747.00\n"
    )
    second = (
        "     Brought forward                             3,747.00\n"
        "2    Copy paper           1.5  10.00       25%      15.00\n"
        "                               Net               3,762.00\n"
    )
    assert items(HEADER + first, HEADER + second) == [
        ("Desk lamp with a green shade", "3", "1249.00", "3747.00", "verified"),
        ("Copy paper", "1.5", "10.00", "15.00", "verified"),
    ]


def test_items_that_do_not_add_up_are_only_read():
    text = HEADER + "1    Desk lamp            3    10.00       25%      30.00\nTotal  45.00"
    assert items(text) == [("Desk lamp", "3", "10.00", "30.00", "read")]


def test_a_receipt_needs_no_header():
    assert items("Mjölk  18,90\nÄpplen\n  2 x 12,50  25,00\nRabatt  -3,90\nAtt betala  40,00") == [
        ("Mjölk", None, None, "18.90", "verified"),
        ("Äpplen", "2", "12.50", "25.00", "verified"),
        ("Rabatt", None, None, "-3.90", "verified"),
    ]


def test_rows_with_no_header_are_not_guessed():
    assert items("Opening hours  08.00\nTotal  45.00") == []


def test_other_labels_and_values_are_pairs():
    text = "Invoice no: 5   Project: North wing\nKundnummer   Er referens\n1184         Märta Öberg\nOrder no  77"
    pairs = {pair.label: pair.value for pair in invoice_of(text).pairs}
    assert pairs == {"Project": "North wing", "Kundnummer": "1184", "Er referens": "Märta Öberg", "Order no": "77"}
