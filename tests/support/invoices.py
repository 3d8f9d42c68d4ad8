"""Invoices for the tests of whatever passes their fields on."""

from reportlab.graphics.barcode.qr import QrCodeWidget
from reportlab.graphics.shapes import Drawing

from docmill import read_invoice
from docmill.invoices import invoice_details
from tests.support import files

OTHER_IBAN = "NL91ABNA0417164300"


def invoice_with_another_account_in_its_qr_code():
    """Its `iban` is in conflict, which neither its text nor its words would show."""

    def qr_code(canvas):
        drawing = Drawing(150, 150)
        drawing.add(
            QrCodeWidget(f"BCD\n002\n1\nSCT\n\nNorthgate\n{OTHER_IBAN}\nEUR4388.00", barWidth=150, barHeight=150)
        )
        drawing.drawOn(canvas, 380, 300)

    return files.pdf(files.together(files.invoice(), files.lines("IBAN DE89 3704 0044 0532 0130 00", y=560), qr_code))


def expected_details(data):
    return invoice_details(read_invoice(data))
