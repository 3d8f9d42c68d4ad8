"""Which numbers are doubtful. In these texts, a word that begins with ? was read with low confidence."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from docmill.extraction.doubts.rules import doubtful_spans

SURE = 0.9995
LIKELY = 0.995
WEAK = 0.8


def doubts(marked, others=SURE, engine="rapidocr"):
    text = ""
    confidences = []
    for part in re.split(r"(\s+)", marked):
        word = part.removeprefix("?")
        text += word
        confidences += [1.0 if part.isspace() else others if word == part else WEAK] * len(word)
    return [text[start:end] for start, end in doubtful_spans(text, confidences, engine)]


def column(*amounts):
    return "".join(f"Item{amount.rjust(16 + amount.count('?'))}\n" for amount in amounts)


def test_one_weak_word_makes_its_whole_number_doubtful():
    assert doubts("Att betala  ?17 440,00 kr\nKund 5521") == ["17 440,00"]


def test_tesseract_has_a_scale_of_its_own():
    assert doubts("Ref 5521 and ?7788", others=0.95, engine="tesseract") == ["7788"]
    assert doubts("Ref 5521 and ?7788", others=0.95) == ["5521", "7788"]


@pytest.mark.parametrize(
    "broken",
    [
        *("6.CO", "1O,50", "S.50", "1. 15", "12 ,50", "12,,50", "4.5 0", "57 50", "00.00", "12:50", "12;50", "~21.46"),
        *(
            "/55.22",
            "1.224.65",
            "12.0012.72",
            "2025-02-30",
            "2025-03--26",
            "26//03/2025",
            "31.04.2025",
            "02/02.2018",
            "24:41:00",
            "08:18.01",
            "20l8-02-02",
            "5566O1234",
        ),
    ],
)
def test_a_broken_shape_is_doubtful_however_sure_the_engine_is(broken):
    assert doubts(column("31.17", broken, "902.41")) == [broken]


@pytest.mark.parametrize(
    "text",
    [
        "Storgatan 5, 41 Vasa  Tel 08-123 45 67  868 82 Örebro",
        "2024-02-29 23:59:59  12/31/2024  31.12.2024  kl. 09.41",
        "441 00 ALINGSÅS",
        "2025-03-01--2025-03-31  pages 12--14  01.03--31.03",
        "COLA 1,5l  2.70S  12X850G  Fastighet 31:74  192.168.1.20",
        "1,249.00  1,234,567.00  -0.02  25,00 %",
        "1.224,65  14.695,80  19,90-",
        "CHF 1'250.00  CHF 12'480.50",
    ],
)
def test_ordinary_forms_are_not(text):
    assert doubts(text) == []


@pytest.mark.parametrize("unusual", ["350", "4.7", "12.345"])
def test_a_number_among_amounts_that_is_none_needs_more_confidence(unusual):
    assert doubts(column("31.17", unusual, "902.41"), LIKELY) == [unusual]
    assert doubts(column("31.17", unusual, "902.41"), SURE) == []


def test_a_sum_does_not_confirm_a_decimal_mark_unlike_the_others():
    assert doubts(column("10,00", "20.50", "5,25", "35,75"), LIKELY) == ["20.50"]
    assert doubts(column("10.00", "20.50", "5.25", "35,75"), LIKELY) == ["10.00", "20.50", "5.25", "35,75"]


def test_a_card_slip_may_have_another_decimal_mark_than_its_receipt():
    slip = "Tack\n" * 3 + "Köp SEK 35,75\nTotalt 35,75\n"
    assert doubts(column("10.00", "20.50", "5.25", "35.75") + slip, LIKELY) == []


def test_a_lost_decimal_mark_is_noticed_in_a_row_too():
    assert doubts("Roses  2  12.00  25  44  SR") == ["25  44"]
    assert doubts("Totalt SEK 129 50\nBroom  9 00") == ["129 50", "9 00"]
    assert doubts("Tel 08-123  45  00") == []


def test_a_letter_that_could_be_the_first_or_last_digit_needs_more_confidence():
    assert doubts("Visa ****B887  Ref 55123O  Lamp A445  HB200", LIKELY) == ["887", "55123"]


def test_a_long_run_of_one_digit_needs_more_confidence():
    assert doubts("AID A000000041010  Ref 100020003", LIKELY) == ["000000041010"]


@pytest.mark.parametrize(
    "text",
    [
        column("?12,40", "7,35", "1 100,00", "-5,10", "1 114,65"),
        column("?12,40", "7,35", "31,00", "5,10-", "45,65"),
        "Lamp  ?3  ?1,249.00  ?3,747.00",
        "Prawns  ?17.32\n0.434 x 39.90",
        "Total  ?37.65\nCash  50.00\nChange  12.35",
        "Att betala  323,35\nMoms 25%  ?64,67",
        "Total  ?323.35\nCard  323.35",
    ],
)
def test_a_calculation_or_a_repetition_confirms_a_weak_reading(text):
    assert doubts(text) == []


def test_two_weak_readings_do_not_confirm_each_other():
    assert doubts("Total  ?323.35\nCard  ?323.35") == ["323.35", "323.35"]


def test_tax_does_not_confirm_the_amount_that_it_is_on():
    assert doubts("Att betala  ?323,36\nMoms 25%  64,67") == ["323,36"]


def test_a_total_that_is_one_digit_off_is_doubtful_however_sure_the_engine_is():
    assert doubts(column("12.40", "7.35", "31.00", "850.75")) == ["850.75"]
    assert "12.40" in doubts(column("12.40", "7.35", "31.00", "50.85"), LIKELY)
    assert doubts(column("12.40", "7.35", "31.00", "5.10", "45.65")) == ["5.10"]
    assert doubts("Lamp  3  21.93  65.19", LIKELY) == ["21.93", "65.19"]


def test_a_weak_reading_that_explains_a_wrong_total_is_the_only_doubt():
    assert doubts(column("115,90", "?133,00", "83,90", "329,80"), LIKELY) == ["133,00"]


def test_a_row_of_tax_net_and_gross_that_is_one_digit_off_is_doubtful():
    assert doubts("116,72  972,63  1089,35") == []
    assert doubts("115,72  972,63  1089,35") == ["1089,35"]


def test_a_payment_that_is_one_digit_from_the_total_is_doubtful_unless_it_is_rounded():
    assert doubts(column("335,70", "163,00", "498,70", "498,76", "498,76")) == ["498,76", "498,76"]
    assert doubts(column("335,20", "163,00", "498,20", "498,00")) == []


@pytest.mark.parametrize(
    ("label", "right"),
    [
        ("IBAN ", "SE45 5000 0000 0583 9825 7466"),
        ("Pay to ", "GB82WEST12345698765432"),
        ("Reference ", "RF18 5390 0754 7034"),
        ("Bankgiro: ", "5050-1055"),
        ("PlusGiro ", "90 20 03-3"),
        ("Org.nr ", "556016-0680"),
        ("OCR-nummer    ", "79927398713"),
    ],
)
def test_a_check_digit_confirms_or_refutes(label, right):
    assert doubts(label + "?" + right.replace(" ", " ?") + "  BIC ESSESESS") == []
    wrong = right[:-1] + str((int(right[-1]) + 1) % 10)
    assert doubts(label + wrong) == [wrong]


@pytest.mark.parametrize(
    "right", ["SE556016068001", "DE136695976", "4006381333931", "KID 12345678903", "Viite 1234561"]
)
def test_a_check_that_may_not_apply_only_asks_for_more_confidence(right):
    wrong = right[:-3] + str((int(right[-3]) + 1) % 10) + right[-2:]
    assert doubts(re.sub(r"(\S+)$", r"?\1", right)) == doubts(wrong, SURE) == []
    assert len(doubts(wrong, LIKELY)) == 1


def test_a_number_of_no_known_kind_is_not_confirmed_by_a_check_digit():
    assert doubts("Terminal ?79927398713") == ["79927398713"]


def test_digital_text_is_never_doubtful():
    assert doubts("Bankgiro 5050-1056  2025-02-30\nScanned ?1234", others=1.0) == ["1234"]


PIECES = [*"0123456789", "00", "12.50", "0,00", *".,-:/'% \nO?", "  ", "IBAN SE45", "OCR ", "RF", "٣", "²", "9" * 5000]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_gives_spans_in_order(text):
    spans = doubtful_spans(text, [WEAK] * len(text), "rapidocr")
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    assert edges == sorted(edges)
