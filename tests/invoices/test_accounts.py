import pytest

from tests.invoices.reading import IBAN, OTHER_IBAN, field_of, invoice_of


@pytest.mark.parametrize(
    "text",
    [
        f"IBAN {IBAN}",
        "IBAN: DE89 3704 0044 0532 0130 00 BIC COBADEFFXXX",
        "Commerzbank DE89 3704 0044 0532 0130 00 COBADEFFXXX",
        "IBAN\nde89 3704 0044 0532 0130 00",
        "IBAN  DE89 3704  0044 0532 0130 00",
        f"Wir buchen von Ihrem Konto {OTHER_IBAN} ab.\nIBAN {IBAN}",
        f"Käufer-IBAN: {OTHER_IBAN}\nVerkäufer-IBAN: {IBAN}",
    ],
)
def test_the_suppliers_iban_is_verified(text):
    assert field_of(text, "iban") == (IBAN, "verified")


@pytest.mark.parametrize(
    "text", [f"Your IBAN: {IBAN}", f"Afgeschreven van uw rekening {IBAN}", "IBAN FR76 **** **** 1234"]
)
def test_the_buyers_iban_is_left_out(text):
    assert field_of(text, "iban") is None


@pytest.mark.parametrize(
    "text", [f"SEPA-Lastschrift\nIBAN {IBAN}", f"Bill to\nAcme Ltd\nIBAN {IBAN}", f"Prélèvement sur le compte {IBAN}"]
)
def test_check_digits_do_not_verify_an_account_that_may_be_the_buyers(text):
    assert field_of(text, "iban") == (IBAN, "doubtful")


def test_one_of_several_accounts_is_only_read():
    field = invoice_of(f"IBAN {IBAN}\nIBAN {OTHER_IBAN}").fields["iban"]
    assert (field.value, field.status, field.alternatives[0].value) == (IBAN, "read", OTHER_IBAN)


def test_wrong_check_digits_are_doubtful():
    assert field_of("IBAN DE89370400440532013001", "iban") == ("DE89370400440532013001", "doubtful")
    assert field_of("Bankgiro 5050-1056", "bankgiro") == ("5050-1056", "doubtful")
    assert field_of("OCR 204100177392", "payment_reference") == ("204100177392", "doubtful")


def test_a_letter_that_ocr_read_for_a_digit_is_corrected_but_not_verified():
    assert field_of("IBAN DE89 37O4 0044 0532 0130 00", "iban", ocr=True) == (IBAN, "doubtful")


@pytest.mark.parametrize(
    ("text", "name", "value"),
    [
        ("Nr konta: 61 1090 1014 0000 0712 1981 2874", "iban", "PL61109010140000071219812874"),
        ("Bg 50501055", "bankgiro", None),
        ("Bankgiro 50501055", "bankgiro", "5050-1055"),
        ("Bankgiro    Plusgiro\n5050-1055   40 00 01-4", "plusgiro", "400001-4"),
        ("OCR-nr: 2041 0017 7391", "payment_reference", "204100177391"),
        ("H  #  204100177391 #  19810 63  6 >  50501055#41#", "payment_reference", "204100177391"),
        ("KID: 0123456785", "payment_reference", "0123456785"),
        ("Viitenumero  12 34561", "payment_reference", "1234561"),
        ("Viitenumero  1234561\nRF34 1234 561", "payment_reference", "1234561"),
        ("+71<000000001234566+85001234<", "payment_reference", "000000001234566"),
        ("Zu zahlen mit RF18 5390 0754 7034", "payment_reference", "RF18539007547034"),
        ("+++090/9337/55493+++", "payment_reference", "090933755493"),
        ("Referenz\n21 00000 00003 13947 14300 09017\nIBAN", "payment_reference", "210000000003139471430009017"),
        ("USt-IdNr.: DE 136 695 976", "supplier_vat_number", "DE136695976"),
        ("Ihre USt-IdNr.: ATU13585627\nUSt-IdNr.: DE136695976", "supplier_vat_number", "DE136695976"),
        ("Org.nr. NO 974 760 673 MVA", "supplier_vat_number", "NO974760673MVA"),
        (
            "Odběratel         Dodavatel\nAlfa s.r.o.       Beta a.s.\nDIČ: CZ25123891   DIČ: CZ27082440",
            "supplier_vat_number",
            "CZ27082440",
        ),
    ],
)
def test_a_number_is_verified_by_the_check_of_its_scheme(text, name, value):
    assert field_of(text, name) == (value and (value, "verified"))


def test_one_check_digit_does_not_verify_what_ocr_read_once():
    assert field_of("OCR 204100177391", "payment_reference", ocr=True) == ("204100177391", "read")
    assert field_of("OCR 204100177391\n204100177391  63", "payment_reference", ocr=True) == ("204100177391", "verified")


def test_a_reference_with_no_scheme_is_not_verified_by_a_digit_that_happens_to_pass():
    assert field_of("Variabilní symbol: 204100177391", "payment_reference") == ("204100177391", "read")


def test_the_copy_whose_check_digit_passes_replaces_a_misread_reference():
    found = field_of("OCR 204100177891\n204100177391  63", "payment_reference", ocr=True)
    assert found == ("204100177391", "doubtful")


@pytest.mark.parametrize("text", ["Er referens  1184\nBankgiro 5050-1055", "Total  5.00\nReferenz  842186911334"])
def test_another_reference_is_not_taken_for_the_payments(text):
    assert field_of(text, "payment_reference") is None


@pytest.mark.parametrize("words", ["Le montant sera prélevé le", "Wordt afgeschreven op", "It will be debited on"])
def test_the_label_of_a_direct_debits_date_also_casts_doubt_on_the_account(words):
    assert field_of(f"{words} 21/02/2025\nIBAN {IBAN}", "iban") == (IBAN, "doubtful")
