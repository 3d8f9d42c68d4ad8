import pytest

from tests.invoices.reading import field_of, invoice_of


@pytest.mark.parametrize(
    "text",
    [
        "Invoice date: 2025-03-07",
        "Invoice date  March 7, 2025",
        "Invoice date  Friday, 7th March 2025",
        "Invoice date  07-Mar-25",
        "Invoice date  07.03.2025\nDelivery date  01.03.2025",
        "Order date  01.03.2025\nDate  7.3.2025",
        "Fakturadatum  20250307",
        "Fakturadatum  25-03-07\nFörfallodatum  25-04-06",
        "Fakturadatum  7 mars 2025",
        "Fakturadato: 7. marts 2025",
        "Fakturadato  07.03.25",
        "Laskun päivä  7. maaliskuuta 2025",
        "Rechnung Nr. 4711 vom 07.03.2025",
        "Rechnung Nr. 4711 vom\n07.03.2025\nLieferdatum 01.03.2025",
        "Rechnung Nr. 4711\nvom 07.03.2025\nLieferdatum 01.03.2025",
        "Rechnung\nBerlin, den 7. März 2025",
        "Facture\nLyon, le 07/03/2025",
        "Date de facturation : 7 mars 2025",
        "Factuurdatum  07-03-2025",
        "Data sprzedaży: 01.03.2025\nData wystawienia: 7 marca 2025 r.",
        "Datum vystavení:  7. 3. 2025",
        "Rechnungsdatum / Data fattura:  07.03.2025",
        "Kvitto\n2025-03-07 14:02",
        "Invoice date  03/07/2025\nDue date  03/21/2025",
        "Invoice date  07/03/2025\nDue date  21/03/2025",
        "Invoice date  07/03/2025\nDue date  06/04/2025",
    ],
)
def test_the_date_of_issue_is_read(text):
    assert field_of(text, "issue_date") == ("2025-03-07", "read")


@pytest.mark.parametrize(
    "text",
    [
        "Payment due by 6 April 2025",
        "Please pay the amount by 2025-04-06.",
        "Betalning oss tillhanda senast 2025-04-06",
        "Betalingsbetingelser: Netto 30 dage - forfald 06.04.2025",
        "Sidste rettidige betalingsdato  06.04.2025",
        "Betalingsfrist\n06.04.2025",
        "Eräpäivä\nFörfallodag  6.4.2025",
        "Zahlbar bis 17.03.2025 mit 2 % Skonto, bis 06.04.2025 ohne Abzug",
        "2 % Skonto bei Zahlung bis 17.03.2025\nZahlbar ohne Abzug bis zum 06.04.2025",
        "Bitte überweisen Sie den Betrag bis zum\n06.04.2025 auf unser Konto.",
        "Zahlungsziel: 30 Tage (06.04.2025)",
        "Date d’échéance : 06/04/2025",
        "Wij verzoeken u het bedrag vóór 6 april 2025 over te maken.",
        "Termin płatności: 30 dni (2025-04-06)",
        "Datum splatnosti:  06.04.2025",
    ],
)
def test_the_due_date_is_read(text):
    assert field_of(text, "due_date") == ("2025-04-06", "read")


def test_an_ambiguous_date_says_so_and_gives_both_readings():
    field = invoice_of("Invoice date  07/03/2025").fields["issue_date"]
    assert (field.value, field.status) == ("2025-03-07", "doubtful")
    assert "ambiguous" in field.reason
    assert [other.value for other in field.alternatives] == ["2025-07-03"]


def test_an_address_in_the_united_states_puts_the_month_first_but_leaves_the_doubt():
    assert field_of("Austin, TX 78701\nInvoice date  07/03/2025", "issue_date") == ("2025-07-03", "doubtful")


@pytest.mark.parametrize("text", ["Invoice date  31.02.2025", "Delivery date  07.03.2025", "Due date  07.03.2025"])
def test_no_date_of_issue_is_guessed(text):
    assert field_of(text, "issue_date") is None


def test_a_due_date_is_never_computed():
    assert field_of("Invoice date  2025-03-07\nTerms  30 days net", "due_date") is None


def test_a_due_date_before_the_date_of_issue_is_doubtful():
    assert field_of("Invoice date  2025-03-07\nDue date  2023-04-06", "due_date") == ("2023-04-06", "doubtful")


@pytest.mark.parametrize(
    "terms",
    [
        "Somme à payer le 16 avril 2025   10,00 €",
        "Zahlbar bis spätestens Mittwoch, den 16.04.2025",
        "Text                 Fälligkeit\nDanke für\nIhren Auftrag und\nIhr Vertrauen.       16.04.2025",
    ],
)
def test_a_due_date_need_not_follow_its_label_directly(terms):
    assert field_of(f"Date: 2025-03-17\n{terms}", "due_date") == ("2025-04-16", "read")


def test_a_date_in_the_payment_terms_is_no_due_date_if_it_has_passed():
    assert field_of("Invoice date: 2025-03-17\nTerms as agreed in our contract of 2024-01-15", "due_date") is None


def test_the_first_of_several_instalments_is_doubtful():
    due = invoice_of("Due date      Instalment\n2025-04-16    500.00\n2025-05-16    500.00").fields["due_date"]
    assert (due.value, due.status, due.alternatives[0].value) == ("2025-04-16", "doubtful", "2025-05-16")


@pytest.mark.parametrize(("label", "is_found"), [("Forfaltdato", True), ("Eräpåvå", True), ("Fraktdato", False)])
def test_a_dates_label_may_have_several_letters_misread(label, is_found):
    assert bool(field_of(f"{label}   16.04.2025", "due_date", ocr=True)) == is_found


def test_a_date_in_a_sentence_is_not_the_date_of_issue():
    assert field_of("Invoice 118\nThank you, and see you on 29 December 2025", "issue_date") is None


@pytest.mark.parametrize(
    ("address", "place"),
    [("411 05 Göteborg", "Göteborg"), ("753 20 Uppsala", "Uppsala den"), ("3511 AB Utrecht", "Utrecht")],
)
def test_a_place_with_no_comma_dates_the_invoice_only_if_an_address_has_it(address, place):
    assert field_of(f"{address}\n{place} 2025-02-10", "issue_date") == ("2025-02-10", "read")
    assert field_of(f"{address}\nSkickad 2025-02-10", "issue_date") is None


def test_the_end_of_a_period_is_no_due_date():
    assert field_of("Der Betrag ist sofort fällig.\nMiete 01.03. bis 31.03.2025", "due_date") is None
