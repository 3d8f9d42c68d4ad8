"""The page of `docmill inspect`, in a real browser."""

import os
import shutil
from dataclasses import replace
from email.message import EmailMessage

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from docmill import Extraction, Invoice, InvoiceField, Word, extract
from docmill.app.inspect_page import render_page
from docmill.extraction.blocks import Cell, Table, TextLines
from docmill.extraction.words import HiddenWord
from tests.support.files import invoice, lines, pdf, picture, saved, scan, together
from tests.support.invoices import OTHER_IBAN, invoice_with_another_account_in_its_qr_code
from tests.support.running import docmill

WIDTH = 1500
FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", f"--window-size={WIDTH},900"),
)
IS_IN_VIEW = """
    const box = arguments[0].getBoundingClientRect();
    return document.elementFromPoint(box.right - 1, (box.top + box.bottom) / 2) === arguments[0];
"""


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    program, driver = map(shutil.which, ("chromium", "chromedriver"))
    assert program and driver, "Chromium or its driver is missing. Run: scripts/system-packages browser"
    options = webdriver.ChromeOptions()
    options.binary_location = program
    for flag in (*FLAGS, f"--user-data-dir={tmp_path_factory.mktemp('profile')}"):
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium does not start as root without it.
    # Given the driver's path, Selenium downloads nothing.
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@pytest.fixture
def browser(chromium):
    yield chromium
    assert [entry for entry in chromium.get_log("browser") if entry["level"] == "SEVERE"] == []


def inspect(folder, data):
    (folder / "a").write_bytes(data)
    done = docmill("inspect", "a", cwd=folder)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """The address of the page for a digital invoice and a scan with an impossible date."""
    digital = together(invoice(), lines("<img/src=x> " + "a" * 40 + "!", y=500))
    return inspect(tmp_path_factory.mktemp("mixed"), pdf(digital, scan("Date 2025-13-45\nTotal 13.45")))


def find(browser, selector):
    return browser.find_elements(By.CSS_SELECTOR, selector)


def texts(browser, selector):
    return [element.get_property("textContent") for element in find(browser, selector)]


def search(browser, pattern):
    """Paste a pattern, and return the summary."""
    paste = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input'))"
    browser.execute_script(paste, *find(browser, "#pattern"), pattern)
    return WebDriverWait(browser, 30, 0.05).until(lambda _: texts(browser, "#summary")[0])


def test_words_from_ocr_and_doubtful_words_are_marked(browser, mixed):
    browser.get(mixed)
    assert texts(browser, "pre .ocr") == ["Date", "2025-13-45", "Total", "13.45"]
    assert texts(browser, "pre .doubtful") == ["2025-13-45"]
    colours = {find(browser, f"pre .{kind}")[0].value_of_css_property("color") for kind in ("ocr", "digital")}
    assert len(colours) == 2

    find(browser, "button.doubtful")[0].click()
    assert texts(browser, "pre .chosen") == ["2025-13-45"]
    assert [browser.execute_script(IS_IN_VIEW, part) for part in find(browser, ".chosen")] == [True, True]
    assert find(browser, "#close-up")[0].is_displayed()


def test_a_pattern_shows_its_groups_and_whether_they_are_doubtful(browser, mixed):
    browser.get(mixed)
    find(browser, "#pattern")[0].send_keys(r"(?i)(?P<label>total|date)\ (?:due +)?(\d\S+)$")
    WebDriverWait(browser, 30, 0.05).until(
        lambda _: texts(browser, "#summary") == ["3 matches, 1 with a doubtful word"]
    )
    assert texts(browser, "#matches code") == ["Total", "4,388.00", "Date", "2025-13-45", "Total", "13.45"]
    assert texts(browser, "#matches small") == ["page 1", "page 2", "page 2"]
    assert len(find(browser, "rect.matched")) == len(find(browser, "pre .matched")) == 7

    assert search(browser, "<img.*?>") == "1 match"
    assert (texts(browser, "#matches code"), find(browser, "#matches img")) == (["<img/src=x>"], [])
    find(browser, "#multiline")[0].click()
    assert search(browser, "^Total") == "0 matches"


def test_a_bad_or_runaway_pattern_is_reported_and_the_next_one_works(browser, mixed):
    browser.get(mixed)
    assert search(browser, "(Total").startswith("The pattern cannot be read")
    assert search(browser, r"\ATotal").startswith("The pattern cannot be read")
    assert "backtrack" in search(browser, r"(a+)+\1b")
    assert search(browser, "Northgate") == "1 match"


@pytest.mark.parametrize(("size", "is_beside"), [(9, True), (5, False)])
def test_the_amount_column_is_in_view(browser, tmp_path, size, is_beside):
    def draw(canvas):
        canvas.setFont("Helvetica", size)
        for row in range(5):
            canvas.drawString(20, 280 - 12 * row, "Copy paper in boxes of five, delivered to the third floor")
            canvas.drawRightString(580, 280 - 12 * row, f"{row + 1},249.00")

    browser.get(inspect(tmp_path, pdf(draw, size=(595, 300))))
    amount = find(browser, "pre span")[-1]
    browser.execute_script("scrollBy(0, arguments[0].getBoundingClientRect().top - 400)", amount)
    assert browser.execute_script("return innerWidth") == WIDTH
    assert amount.text == "5,249.00"
    assert browser.execute_script(IS_IN_VIEW, amount)
    assert float(amount.value_of_css_property("font-size").removesuffix("px")) >= 8
    assert (find(browser, "pre")[0].location["y"] == find(browser, "figure")[0].location["y"]) == is_beside


def test_a_file_without_page_images_shows_its_text_and_names_its_attachments(browser, tmp_path):
    mail = EmailMessage()
    mail["From"] = "anna@example.com"
    mail["Subject"] = "Invoice"
    mail.set_content("Total <b>13.45")
    mail.add_attachment(pdf(invoice()), maintype="application", subtype="pdf", filename="<i>.pdf")
    browser.get(inspect(tmp_path, mail.as_bytes()))
    assert search(browser, r"Total (\S+)") == "1 match"
    assert texts(browser, "#matches code") == ["<b>13.45"]
    assert "The files inside this one are not shown: <i>.pdf" in texts(browser, ".warning")


def test_hidden_words_are_listed_and_each_unread_line_has_a_link(browser, tmp_path):
    [page] = extract(pdf(invoice()), words=True).pages
    hidden = HiddenWord("<b>5050-1055", 60, 300, 140, 312, "no_contrast")
    page = replace(page, hidden_words=(hidden,), unread_lines=((60, 400, 300, 412), (60, 800, 300, 812)))
    image = saved(picture("", size=(595, 842)), "JPEG")
    (tmp_path / "a.html").write_text(render_page("a", Extraction((page,), "application/pdf"), {1: image}), "utf-8")
    browser.get((tmp_path / "a.html").as_uri())
    assert texts(browser, ".left-out p") == ["Hidden (no contrast): <b>5050-1055", "Not read: line 1 line 2"]
    assert texts(browser, "pre") == [page.text]

    last_line = find(browser, "rect.unread")[1]
    assert not browser.execute_script(IS_IN_VIEW, last_line)
    browser.find_element(By.LINK_TEXT, "line 2").click()
    assert find(browser, "rect.chosen") == [last_line]
    assert browser.execute_script(IS_IN_VIEW, last_line)
    find(browser, "button.hidden")[0].click()
    assert find(browser, "rect.chosen") == find(browser, "rect.hidden")


def test_a_table_is_drawn_and_its_cells_are_linked_to_the_print(browser, mixed):
    browser.get(mixed)
    [cell] = [cell for cell in find(browser, "table td") if cell.get_property("textContent") == "3,747.00"]
    browser.execute_script("arguments[0].dispatchEvent(new Event('pointermove', {bubbles: true}))", cell)
    [box] = find(browser, "rect.chosen")
    [word] = [rect for rect in find(browser, "rect.digital") if rect.get_property("textContent").startswith("3,747")]

    assert texts(browser, "table tr:first-child > *") == ["Description", "Quantity", "Price", "Amount"]
    assert texts(browser, "button.table") == ["1 table"]
    assert texts(browser, "#close-up p") == ["3,747.00 (row 3, column 4)"]
    assert box.rect["x"] - 1 <= word.rect["x"] < box.rect["x"] + box.rect["width"]
    assert box.rect["y"] - 1 <= word.rect["y"] < box.rect["y"] + box.rect["height"]


def test_fields_are_drawn_and_a_conflict_shows_both_values(browser, tmp_path):
    browser.get(inspect(tmp_path, invoice_with_another_account_in_its_qr_code()))
    [number] = [row for row in find(browser, ".fields li") if row.text.startswith("invoice number")]
    browser.execute_script("arguments[0].dispatchEvent(new Event('pointermove', {bubbles: true}))", number)
    [box] = find(browser, "rect.chosen")
    [word] = [rect for rect in find(browser, "rect.digital") if rect.get_property("textContent").startswith("1042")]

    assert box.rect == pytest.approx(word.rect, abs=2)
    assert texts(browser, ".fields .is-conflict code") == ["DE89370400440532013000", OTHER_IBAN]
    assert len(find(browser, "rect.is-conflict")) == 2


def test_an_invoices_own_warnings_are_shown(browser, tmp_path):
    result = extract(pdf(invoice()), words=True)
    found = Invoice(fields={"total": InvoiceField("1.00", "read", "text")}, warnings=("The <b>XML is damaged.",))
    (tmp_path / "a.html").write_text(render_page("a", result, {}, found), "utf-8")
    browser.get((tmp_path / "a.html").as_uri())

    assert texts(browser, ".warning") == ["The <b>XML is damaged."]


def test_markup_in_a_cell_or_a_field_stays_text(browser, tmp_path):
    markup = '"><img src=x>'
    words = (Word(markup, 0, 0, 9, 9),)
    spanning = Cell(TextLines(markup), row=0, column=0, row_span=2, box=(0, 0, 9, 9))
    table = Table((spanning, Cell(TextLines("b"), row=1, column=2)), box=(0, 0, 30, 20))
    page = replace(extract(pdf(lines("a"))).pages[0], text=markup, words=words, blocks=(table,))
    field = InvoiceField(markup, "doubtful", "text", 1, (0, 0, 9, 9), markup)
    image = {1: saved(picture("a"), "JPEG")}
    html = render_page("a", Extraction((page,), "application/pdf"), image, Invoice(fields={"total": field}))
    (tmp_path / "a.html").write_text(html)
    browser.get((tmp_path / "a.html").as_uri())

    assert len(find(browser, "img")) == 1
    assert texts(browser, "td") == [markup, "", "", "", "b"]
    assert texts(browser, ".fields code") == [markup]
    assert find(browser, ".fields li")[0].get_attribute("title") == markup
