"""Draws one invoice in each of the ten languages, in several layouts, with wording and formats from that country."""

import io
from typing import NamedTuple

import numpy as np
import zxingcpp
from PIL import Image
from reportlab.lib.utils import ImageReader

from tests.support.files import pdf, unicode_font

EXPECTED = {
    "invoice_number": "2025-0417",
    "issue_date": "2025-03-17",
    "due_date": "2025-04-16",
    "net": "4293.00",
    "vat": "1073.25",
    "total": "5366.25",
    "payment_reference": "RF18539007547034",
    "iban": "DE89370400440532013000",
}
ITEMS = [("Alfa", "12", "45.50", "546.00"), ("Beta", "3", "1249.00", "3747.00")]


class Wording(NamedTuple):
    """Each of the first three has its labels between bars."""

    heading: str
    columns: str
    sums: str
    date_format: str
    thousands: str = " "
    decimal_mark: str = ","


WORDINGS = {
    "eng": Wording(
        "TAX INVOICE|Invoice No.|Date of issue|Payment due|Order date|Customer ID|Payment reference",
        "Item description|Qty|Unit price|Line total",
        "Subtotal|VAT @ 25%|Balance due",
        "{d} {month} {y}",
        ",",
        ".",
    ),
    "swe": Wording(
        "Faktura|Fakt.nr|Fakturadag|Oss tillhanda senast|Leveransdatum|Kundnr|Betalningsreferens",
        "Specifikation|Antal|Á-pris|Summa",
        "Belopp före moms|Total moms|Summa att betala",
        "{y}-{m}-{d}",
    ),
    "dan": Wording(
        "Faktura|Fakturanr.|Fakturadato|Betales senest|Ordredato|Kundenr.|Betalingsreference",
        "Varenavn|Antal|Stk. pris|Pris i alt",
        "I alt ekskl. moms|25% moms|I alt inkl. moms",
        "{d}-{m}-{y}",
        ".",
    ),
    "nor": Wording(
        "FAKTURA|Faktura nr.|Fakturadato|Betalingsfrist|Leveringsdato|Kundenr|KID",
        "Beskrivelse|Antall|Enh.pris|Sum",
        "Nettobeløp|Merverdiavgift|Sum å betale",
        "{d}.{m}.{y}",
    ),
    "fin": Wording(
        "LASKU|Laskunumero|Laskun pvm|Eräpäivä|Toimituspäivä|Asiakasnro|Viitenumero",
        "Tuote|Määrä|Yksikköhinta|Yhteensä",
        "Yhteensä ilman alv|Arvonlisävero yhteensä|Lasku yhteensä",
        "{d}.{m}.{y}",
    ),
    "deu": Wording(
        "Rechnung|Rechnungs-Nr.|Belegdatum|Zahlbar bis|Lieferdatum|Kunden-Nr.|Verwendungszweck",
        "Bezeichnung|Menge|Einzelpreis|Gesamtpreis",
        "Summe netto|zzgl. 25 % MwSt.|Rechnungsbetrag",
        "{d}.{m}.{y}",
        ".",
    ),
    "fra": Wording(
        "FACTURE|Numéro de facture|Date d’émission|Échéance|Date de livraison|Code client|Référence de paiement",
        "Désignation|Qté|P.U. HT|Montant HT",
        "Total H.T.|Montant TVA|Net à payer",
        "{d}/{m}/{y}",
    ),
    "nld": Wording(
        "Factuur|Factuurnr.|Factuurdatum|Uiterste betaaldatum|Orderdatum|Debiteurnummer|Betalingskenmerk",
        "Omschrijving|Aantal|Stukprijs|Totaal",
        "Subtotaal excl. BTW|BTW 25%|Totaal te betalen",
        "{d}-{m}-{y}",
        ".",
    ),
    "pol": Wording(
        "Faktura VAT|Nr faktury|Data wystawienia|Termin zapłaty|Data sprzedaży|Nr klienta|Tytuł przelewu",
        "Nazwa towaru|Ilość|Cena netto|Wartość netto",
        "Razem netto|Kwota VAT|Razem do zapłaty",
        "{y}-{m}-{d}",
    ),
    "ces": Wording(
        "Daňový doklad|Číslo dokladu|Datum vystavení|Datum splatnosti|Datum dodání|Číslo zakázky|Var. symbol",
        "Označení dodávky|Množství|Cena za MJ|Celkem",
        "Celkem bez DPH|DPH celkem|Celkem s DPH",
        "{d}. {m}. {y}",
    ),
}


def beside(canvas, pairs, top):
    """The labels have colons, and stand beside an address."""
    for index, (label, value) in enumerate(pairs):
        canvas.drawString(300, top - 13 * index, f"{label}:")
        canvas.drawString(430, top - 13 * index, value)


def right_aligned(canvas, pairs, top):
    for index, (label, value) in enumerate(pairs):
        canvas.drawRightString(420, top - 13 * index, label)
        canvas.drawRightString(545, top - 13 * index, value)


def above(canvas, pairs, top):
    """The labels are in small print, in a grid of boxes."""
    for index, (label, value) in enumerate(pairs):
        left = 230 + 110 * (index % 3)
        canvas.setFontSize(6)
        canvas.drawString(left, top - 26 * (index // 3), label)
        canvas.setFontSize(9)
        canvas.drawString(left, top - 26 * (index // 3) - 11, value)


def centred_above(canvas, pairs, top):
    for index, (label, value) in enumerate(pairs):
        canvas.drawCentredString(255 + 125 * (index % 3), top - 34 * (index // 3), label)
        canvas.drawCentredString(255 + 125 * (index % 3), top - 34 * (index // 3) - 15, value)


LAYOUTS = (beside, right_aligned, above, centred_above)


def invoice_page(language="eng", layout=beside):
    wording = WORDINGS[language]

    def money(value):
        return f"{float(value):,.2f}".translate({ord(","): wording.thousands, ord("."): wording.decimal_mark})

    def day(text):
        year, month, number = text.split("-")
        return wording.date_format.format(y=year, m=month, d=number, month={"03": "March", "04": "April"}[month])

    def draw(canvas):
        title, *labels = wording.heading.split("|")
        dates = map(day, (EXPECTED["issue_date"], EXPECTED["due_date"], "2025-03-14"))
        pairs = list(zip(labels, [EXPECTED["invoice_number"], *dates, "70562", "RF18 5390 0754 7034"], strict=True))
        canvas.setFont(unicode_font(), 16)
        canvas.drawString(300, 790, title)
        canvas.setFontSize(9)
        for index, line in enumerate(("Omega 24", "Kappa 118", "76140 Sigma", "+46 8 123 456 78")):
            canvas.drawString(50, 750 - 13 * index, line)
        layout(canvas, pairs[::-1], 750)
        rows = [
            wording.columns.split("|"),
            *((name, count, money(price), money(sum)) for name, count, price, sum in ITEMS),
        ]
        for index, (name, *numbers) in enumerate(rows):
            canvas.drawString(50, 620 - 15 * index, name)
            for right, number in zip((340, 440, 545), numbers, strict=True):
                canvas.drawRightString(right, 620 - 15 * index, number)
        sums = [money(EXPECTED[name]) for name in ("net", "vat", "total")]
        layout(canvas, list(zip(wording.sums.split("|"), sums, strict=True)), 540)
        layout(canvas, [("BIC", "COBADEFFXXX"), ("IBAN", "DE89 3704 0044 0532 0130 00")], 90)

    return draw


def invoice_pdf(*extras, language="eng", layout=beside):
    """`extras` draw more on the page."""
    return pdf(lambda canvas: [draw(canvas) for draw in (invoice_page(language, layout), *extras)])


def modules(text, barcode_format=zxingcpp.BarcodeFormat.QRCode):
    return np.asarray(zxingcpp.write_barcode_to_image(zxingcpp.create_barcode(text, barcode_format)))


def code_as_image(text):
    def draw(canvas):
        file = io.BytesIO()
        Image.fromarray(modules(text).repeat(4, axis=0).repeat(4, axis=1)).save(file, "PNG")
        canvas.drawImage(ImageReader(file), 50, 200, 110, 110)

    return draw


def code_as_rectangles(text):
    def draw(canvas):
        for row, column in np.argwhere(modules(text) == 0).tolist():
            canvas.rect(50 + 2 * column, 310 - 2 * row, 2, 2, stroke=0, fill=1)

    return draw


def code_as_one_path(text):
    def draw(canvas):
        path = canvas.beginPath()
        for row, column in np.argwhere(modules(text) == 0).tolist():
            path.rect(50 + 2 * column, 310 - 2 * row, 2, 2)
        canvas.drawPath(path, stroke=0, fill=1)

    return draw
