import pytest

from docmill.invoices.payment_codes import read_payment_code

SWISS = "\r\n".join(
    ["SPC", "0200", "1", "CH4431999123000889012", *[""] * 14, "1949.75", "CHF", *[""] * 7, "QRR", "21", "", "EPD"]
)
CODES = {
    "BCD\n002\n1\nSCT\n\nOmega\nDE89 3704 0044 0532 0130 00\nEUR12.3\n\n\nThank you": {
        "iban": "DE89370400440532013000",
        "currency": "EUR",
        "amount_due": "12.30",
    },
    SWISS: {"iban": "CH4431999123000889012", "amount_due": "1949.75", "currency": "CHF", "payment_reference": "21"},
    '{"uqr":1,"tp":1,"iref":"2041","ddt":"20261202","due":19810.63,"pt":"BG","acc":"50501055"}': {
        "payment_reference": "2041",
        "due_date": "2026-12-02",
        "amount_due": "19810.63",
        "bankgiro": "5050-1055",
    },
    "579440520200360820048831509000000868516259619897100612": {
        "iban": "FI7944052020036082",
        "amount_due": "4883.15",
        "currency": "EUR",
        "payment_reference": "RF09868516259619897",
        "due_date": "2010-06-12",
    },
    "SPD*1.0*ACC:CZ5855000000001265098001+RZBCCZPP*AM:480.50*CC:CZK*X-VS:1234567890*DT:20250416": {
        "iban": "CZ5855000000001265098001",
        "amount_due": "480.50",
        "currency": "CZK",
        "payment_reference": "1234567890",
        "due_date": "2025-04-16",
    },
    "1234567890|PL|61109010140000071219812874|001200|Omega|FV 1/2025|||": {
        "iban": "PL61109010140000071219812874",
        "amount_due": "12.00",
        "currency": "PLN",
    },
}


@pytest.mark.parametrize("text", CODES, ids=["EPC", "Swiss", "Swedish", "Finnish", "Czech", "Polish"])
def test_each_standard_is_read(text):
    assert read_payment_code(text) == CODES[text]


@pytest.mark.parametrize(
    "text", ["https://example.com", "BCD", "SPD*AM:NaN*DT:20251399", '{"uqr":1,"due":[]}', "{" * 4000]
)
def test_other_and_damaged_codes_give_nothing(text):
    assert read_payment_code(text) == {}
