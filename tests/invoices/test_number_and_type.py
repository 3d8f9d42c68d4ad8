import pytest

from tests.invoices.reading import field_of


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("Invoice #A-1024", "A-1024"),
        ("INVOICE\n# INV-0007", "INV-0007"),
        ("Invoice  1024\nOrder no  77", "1024"),
        ("Invoice: 1024", "1024"),
        ("Your invoice number is 1024.", "1024"),
        ("Customer no  5\nInvoice No.: 2025/17", "2025/17"),
        ("Fakturanr/Kundnr\n1024 / 77", "1024"),
        ("Fakt.nr  Kundnr\n1024     77", "1024"),
        ("Faktura nr. 1024", "1024"),
        ("Laskun nro  1024", "1024"),
        ("Rechnungs-Nr.:  RE 2025-17", "RE 2025-17"),
        ("Schlussrechnung Nr. 17", "17"),
        ("Rechnung zum Auftrag Nr. 5\nBelegnummer  1024", "1024"),
        ("Gutschrift Nr. 9\nzur Rechnung Nr. 1024", "9"),
        ("FACTURE N° F2025-017 du 7 mars 2025", "F2025-017"),
        ("Facture Nº 1024", "1024"),
        ("N° de facture : 1024", "1024"),
        ("Factuurnummer  Klantnummer\n2025.017       77", "2025.017"),
        ("Faktura VAT nr FV 17/03/2025", "FV 17/03/2025"),
        ("Faktura nr 7/03/2025", "7/03/2025"),
        ("FAKTURA VAT\nNr 17/2025", "17/2025"),
        ("FAKTURA - DAŇOVÝ DOKLAD č. 20250017", "20250017"),
        ("Faktura 2025-0017\nDaňový doklad", "2025-0017"),
        ("Fakturanummer / Invoice number:  1024", "1024"),
        ("Invoice number        Invoice date\nMain Street 5\n1024                  2025-03-07", None),
    ],
)
def test_the_number_is_read(text, number):
    found = field_of(text, "invoice_number")
    assert (found and found[0]) == number


@pytest.mark.parametrize(
    "text",
    ["INVOICE\n12 High Street", "Invoice  2025-03-07", "Invoice total  45.00", "Faktura  1 (2)", "Order number  1024"],
)
def test_no_number_is_guessed(text):
    assert field_of(text, "invoice_number") is None


def test_two_numbers_with_the_label_are_doubtful():
    assert field_of("Invoice no  1024\nInvoice no  1025", "invoice_number") == ("1024", "doubtful")


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("KREDITFAKTURA\nFakturanummer  5", "credit_note"),
        ("Avoir n° 5", "credit_note"),
        ("Faktura korygująca nr 5", "credit_note"),
        ("Rechnung\nGutschrift Leergut  -3,30", "invoice"),
        ("Kuitti 5", "receipt"),
    ],
)
def test_the_title_tells_the_type(text, kind):
    assert field_of(text, "document_type") == (kind, "read")


@pytest.mark.parametrize(
    "text",
    [
        "Avoir A-77\nAvoir sur la facture n° F-12 du 13/02/2025",
        "Gutschrift A-77\nRechnungsnummer: F-12",
        "CREDIT NOTE\nInvoice no: F-12\nCredit note no: A-77",
    ],
)
def test_a_credit_notes_number_is_not_that_of_the_credited_invoice(text):
    assert field_of(text, "invoice_number") == ("A-77", "read")


def test_a_number_that_shares_its_cell_with_an_orders_is_the_last():
    assert field_of("Order no / Invoice no: 123 / 456", "invoice_number") == ("456", "read")


def test_the_first_of_several_invoices_in_a_reminder_is_doubtful():
    text = "Fakturanummer   Belopp\n551902          100,00\n552114          200,00"
    assert field_of(text, "invoice_number") == ("551902", "doubtful")


def test_a_number_may_have_a_labels_word_in_it():
    assert field_of("INVOICE\n# inv_no_17", "invoice_number") == ("inv_no_17", "read")


def test_a_bare_reference_is_the_number_only_under_a_french_title():
    assert field_of("Facture\nRéférence : F-2210", "invoice_number") == ("F-2210", "read")
    assert field_of("Invoice\nReference: F-2210", "invoice_number") is None
    assert field_of("Facture\nRéférence   Désignation\n20451       Lampe", "invoice_number") is None
