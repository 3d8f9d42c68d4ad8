from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from docmill.extraction.formats.office.number_format import format_number, format_text

ACCOUNTING = '_-* #,##0.00\\ "kr"_-;\\-* #,##0.00\\ "kr"_-;_-* "-"??\\ "kr"_-;_-@_-'


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (225, "General", "225"),
        (1234.56 - 1234.5, "General", "0.06"),
        (-1 / 3, "General", "-0.333333333"),
        (204100177391, "General", "204100177391"),
        (1234567890.12, "General", "1234567890.12"),
        (42, "00000", "00042"),
        (54029681, "0000\\-0000", "5402-9681"),
        (11122, "000 00", "111 22"),
        (1.005, "0.00", "1.01"),
        (2.5, "0", "3"),
        (-0.001, "0.00", "0.00"),
        (0.5, "#.##", ".5"),
        (1234567.891, "#,##0.00", "1,234,567.89"),
        (1234567, '#,##0,"k"', "1,235k"),
        (1234567, "0.0,,", "1.2"),
        (1250, "#,##0.00\\ [$kr-41D]", "1,250.00 kr"),
        (-5, '"$"0.00', "-$5.00"),
        (-5, "0.00_);[Red](0.00)", "(5.00)"),
        (-1250, ACCOUNTING, "-1,250.00 kr"),
        (0, ACCOUNTING, "- kr"),
        (5, '0" m²"', "5 m²"),
        (-5, 'General" h"', "-5 h"),
        (1500, '[>=1000]0.0,"k";0', "1.5k"),
        (-7, '[>=1000]0.0,"k";0', "-7"),
        (0.025, "0.00%", "2.50%"),
        (999999, "0.00E+00", "1.00E+06"),
        (0.00012, "##0.0E+0", "120.0E-6"),
        (2.5, "# ?/?", "2 1/2"),
        (0.3, "?/8", "2/8"),
        (39219, "d-mmm-yy", "17-May-07"),
        (39219, "dd.mm.yyyy", "17.05.2007"),
        (39219.76, "dddd m/d h:mm AM/PM", "Thursday 5/17 6:14 PM"),
        (1.5, "[h]:mm", "36:00"),
        (61.5 / 86400, "mm:ss.0", "01:01.5"),
        (1, "yyyy-mm-dd", "1900-01-01"),
        (1e9, "yyyy", "1000000000"),
        (7, "@", "7"),
        (-1234.5, "#,##0.00_ ;[Red]#,##0.00", "-1,234.50"),
        (-5, "[>=0]0.00;[Red]0.00", "-5.00"),
        (-5, '0.00;0.00" CR"', "5.00 CR"),
        (12.5, "#,##0.00 USD", "12.50 USD"),
        (12.5, "SEK 0.00", "SEK 12.50"),
        (1500, "#.##0,00", "1500.000"),
    ],
)
def test_a_number_is_shown_as_its_format_says(value, code, shown):
    assert format_number(float(value), code).split() == shown.split()


def test_the_1904_calendar_is_four_years_ahead():
    assert format_number(39219.0, "yyyy-mm-dd", is_1904=True) == "2011-05-18"


def test_text_takes_only_its_own_section():
    assert [format_text("x", code) for code in ("0.00", '"No. "@', ";;;")] == ["x", "No. x", ""]


@given(st.integers(-(10**14), 10**14))
def test_an_amount_keeps_every_digit(cents):
    assert format_number(cents / 100, "#,##0.00") == f"{Decimal(cents) / 100:,.2f}"


@given(st.floats(), st.lists(st.sampled_from([*'0#?.,%/;@"\\_*ymdhs1 ', "E+", "[h]", "[<0]", "AM/PM", "General"])))
def test_any_format_gives_some_text(value, pieces):
    assert isinstance(format_number(value, "".join(pieces)), str)
