import decimal

import pytest

from tests.invoices.reading import field_of, invoice_of, values


@pytest.mark.parametrize(
    ("printed", "value"),
    [
        ("1 234,50", "1234.50"),
        ("1\xa0234,50 kr", "1234.50"),
        ("€1.234,50", "1234.50"),
        ("$1,234,567.50", "1234567.50"),
        ("CHF 1'234.50", "1234.50"),
        ("CHF 1’234.–", "1234.00"),
        ("1 234:-", "1234.00"),
        ("kr 1.234,-", "1234.00"),
        ("12 500 kr", "12500.00"),
        ("12 500", "12500.00"),
        ("Rs 1,23,456.00", "123456.00"),
        ("-45,10", "-45.10"),
        ("−45,10", "-45.10"),
        ("45,10-", "-45.10"),
        ("-€45.10", "-45.10"),
        ("(45.10)", "-45.10"),
        ("EUR45,10", "45.10"),
        ("149:50", "149.50"),
    ],
)
def test_an_amount_is_read_in_every_notation(printed, value):
    assert field_of(f"Total    {printed}", "total") == (value, "read")


CONFIRMED = {
    "a plain total is the net amount": "Summa  800,00\nMoms 25%  200,00\nAtt betala  1 000,00",
    "two plain totals": "Total  800.00\nVAT 25%  200.00\nTotal  1,000.00",
    "two rates": "Nettobetrag  900,00\nzzgl. 7 % USt  41,42\nzzgl. 19 % USt  58,58\nGesamtbetrag  1.000,00 €",
    "rounding": "Sum eks. mva  800,20\nMva 25 %  200,05\nØreavrunding  -0,25\nÅ betale  1 000,00",
    "an unknown label": "Net  800.00\nVAT 25%  200.00\nWhat you owe us  1,000.00",
    "a plain total before an unknown label": "Total  800.00\nVAT 25%  200.00\nWhat you owe us  1,000.00",
    "labels above": """
        Netto     Moms %   Moms      Öresavr   ATT BETALA
        800,00    25       200,00    0,00      1 000,00""",
    "a table of rates after the total": """
        Totalt            1000,00
        Kort              1000,00
        Moms%   Moms     Netto    Brutto
        12,00   42,86    357,14   400,00
        25,00   120,00   480,00   600,00""",
    "a row of sums": """
        Stawka   Wartość netto   Kwota VAT   Wartość brutto
        23%      500,00          115,00      615,00
        8%       356,48          28,52       385,00
        Razem    856,48          143,52      1 000,00
        Do zapłaty: 1 000,00 PLN""",
    "a Czech recapitulation": """
        Sazba   Základ    DPH      Celkem
        21 %    826,45    173,55   1 000,00
        Celkem k úhradě   1 000,00 Kč""",
    "French": "Total HT  833,33 €\nTVA 20 %  166,67 €\nTotal TTC  1 000,00 €\nSARL au capital de 8 000,00 €",
    "Dutch": "Totaal excl. btw  € 826,45\n21% btw over € 826,45  € 173,55\nTotaal incl. btw  € 1.000,00",
    "Finnish": "Yhteensä alv 0 %  796,81\nAlv 25,5 %  203,19\nYhteensä sis. alv  1 000,00",
    "Danish": "Subtotal  800,00\n25% moms  200,00\nTotal DKK  1.000,00",
    "a cash discount": "Netto  840,34\nMwSt. 19%  159,66\nEndbetrag  1.000,00\nZahlbetrag mit Skonto  980,00",
    "a deposit": "Subtotal  800.00\nTax  200.00\nTotal  1,000.00\nDeposit paid  -300.00\nBalance due  700.00",
    "paid in full": "Subtotal  800.00\nTax  200.00\nTotal  1,000.00\nPaid  1,000.00\nAmount due  0.00",
    "freight": "Subtotal  750.00\nShipping  50.00\nTotal excl. VAT  800.00\nVAT  200.00\nTotal incl. VAT  1,000.00",
    "cash and change": "Lamp  600.00\nChair  400.00\nTotal (2 items)  1000.00\nCash  1200.00\nChange  200.00",
    "a count": "Lampa  600,00\nStol  400,00\nSUMMA 2 VAROR  1000,00\nKortköp  1000,00\nTotal rabatt  20,00",
    "side by side": "Netto: 800,00   Moms: 200,00   Totalt: 1 000,00 kr",
    "in one cell": "Totalt 1 000,00 kr varav moms 200,00 kr\nExkl. moms 800,00",
    "a discount after the first total": """
        Lamp  700.00
        Chair  400.00
        Total  1100.00
        Discount  -100.00
        Total  1000.00
        Visa  1000.00
        Net  800.00
        VAT  200.00""",
}


@pytest.mark.parametrize("text", CONFIRMED.values(), ids=CONFIRMED)
def test_arithmetic_chooses_and_confirms_the_total(text):
    assert field_of(text, "total") == ("1000.00", "verified")


UNCONFIRMED = {
    "alone": ("Amount due  1,000.00", "read"),
    "printed twice": ("Total  1,000.00\nCard  1,000.00", "read"),
    "no tax": ("Net  1,000.00\nVAT  0.00\nTotal  1,000.00", "read"),
    "wrong arithmetic": ("Net  800.00\nVAT  160.00\nTotal  1,000.00", "doubtful"),
    "before and after rounding": (
        "Net  943.42\nGST 6%  56.60\nTotal incl. GST  1000.02\nRounding  -0.02\nTotal  1000.00",
        "read",
    ),
    "before a tax deduction": ("Totalt inkl. moms  1 000,00\nROT-avdrag  -300,00\nAtt betala  700,00", "read"),
    "only a payment": ("Mastercard  1000.00", "doubtful"),
    "in a sentence": ("Bitte überweisen Sie den Gesamtbetrag von 1.000,00 € auf unser Konto.", "read"),
    "a card slip": ("KÖP\nSEK 1000,00\nTOTALT: SEK 1000,00\nPersonlig kod", "read"),
    "the amount on the next line": ("Att betala\n1 000,00 kr", "read"),
    "tax included": ("Total inkl. moms  1 000,00\nVarav moms  200,00", "read"),
    "only an amount": ("Taxi 020\nBelopp: 1000,00 kr\nMoms 6%: 56,60", "read"),
}


@pytest.mark.parametrize(("text", "status"), UNCONFIRMED.values(), ids=UNCONFIRMED)
def test_a_total_that_nothing_confirms_is_not_verified(text, status):
    assert field_of(text, "total") == ("1000.00", status)


@pytest.mark.parametrize(
    "text", ["Total qty  12", "Total weight  12.50", "Total discount  5.00", "Total VAT  25.00", "Lamp  45.00", "Total"]
)
def test_no_total_is_guessed(text):
    assert field_of(text, "total") is None


def test_the_amount_due_is_a_field_of_its_own():
    found = values(invoice_of(CONFIRMED["a deposit"]))
    assert found == {"net": "800.00", "vat": "200.00", "total": "1000.00", "amount_due": "700.00"}


def test_the_taxes_at_several_rates_are_added():
    found = values(invoice_of(CONFIRMED["a table of rates after the total"]))
    assert (found["net"], found["vat"]) == ("837.14", "162.86")


def test_items_that_add_up_to_a_total_before_tax_do_not_confirm_it():
    assert field_of("Lamp  600.00\nChair  400.00\nTotal  1000.00\nVAT 25%  250.00", "total")[1] != "verified"


def test_arithmetic_removes_the_doubt_of_ocr():
    doubt = {"ocr": True, "doubtful": ["1000,00"]}
    assert field_of("Totalt  1000,00", "total", **doubt) == ("1000.00", "doubtful")
    assert field_of("Netto  800,00\nMoms  200,00\nTotalt  1000,00", "total", **doubt) == ("1000.00", "verified")


def test_a_label_that_ocr_misread_by_one_letter_is_known():
    assert field_of("Totai  12.50", "total", ocr=True) == ("12.50", "read")
    assert field_of("Totai  12.50", "total") is None


@pytest.mark.parametrize(
    ("printed", "code"), [("5,00 €", "EUR"), ("5,00 zł", "PLN"), ("NOK 5,00", "NOK"), ("5,00 kr", None)]
)
def test_a_currency_is_given_only_if_it_is_named(printed, code):
    assert values(invoice_of(f"Total  {printed}")).get("currency") == code


def test_the_callers_decimal_context_changes_nothing():
    with decimal.localcontext(prec=2):
        assert field_of(CONFIRMED["two rates"], "total") == ("1000.00", "verified")


IN_DOUBT = {
    "a second currency": """
        Subtotal EUR  800.00
        VAT 25% EUR  200.00
        Total EUR  1,000.00
        Net amount SEK  8,800.00
        VAT SEK  2,200.00
        Total amount SEK  11,000.00""",
    "a tax summary from before a voucher": """
        Total incl. GST  1000.00
        Visa  1000.00
        GST  Amount  Tax
        Total  1100.00  66.00  1166.00""",
    "an account's balance under a heading": """
        Total  400.00
        Current   30 days   Total outstanding
        400.00    600.00    1,000.00""",
    "a total of something else": "Beitrag netto  155,00\nDeckung gesamt  1.000,00",
}


@pytest.mark.parametrize("text", IN_DOUBT.values(), ids=IN_DOUBT)
def test_a_total_with_a_rival_is_doubtful(text):
    assert field_of(text, "total") == ("1000.00", "doubtful")


def test_the_total_of_one_section_is_not_the_invoices():
    sections = "".join(f"Net  {4 * n}00.00\nVAT 25%  {n}00.00\nTotal incl. VAT  {5 * n}00.00\n" for n in (1, 2))
    assert field_of(f"{sections}Grand total for both  1500.00", "total")[0] == "1500.00"


def test_a_currency_is_not_taken_for_a_misread_label():
    assert field_of("SUMA PLN  36,47", "total", ocr=True) == ("36.47", "read")


@pytest.mark.parametrize("label", ["Total for March", "Amount due before 1 May 2025"])
def test_a_word_that_can_mean_excluding_needs_a_tax_after_it(label):
    assert values(invoice_of(f"{label}   50.00")).keys() & {"net", "total"} == {"total"}


def test_ocr_may_lose_a_decimal_point():
    assert field_of("TOTAL     28 30", "total", ocr=True) == ("28.30", "read")


@pytest.mark.parametrize(("chair", "status"), [("300.00", "verified"), ("310.00", "read")])
def test_the_items_stand_in_for_a_net_amount_that_is_not_printed(chair, status):
    text = f"Item     Amount\nLamp     500.00\nChair    {chair}\nVAT 25%  200.00\nTotal due  1,000.00"
    assert field_of(text, "total") == ("1000.00", status)


def test_a_previous_balance_is_in_the_amount_due_and_not_in_the_total():
    text = "Total  300.00\nPrevious balance  120.00\nAmount due  420.00"
    assert field_of(text, "total") == ("300.00", "read")
    assert field_of(text, "amount_due") == ("420.00", "read")
