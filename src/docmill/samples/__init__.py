"""The files that `docmill demo` sends. Every name and figure in them is invented."""

import io
import random
import wave
from email.message import EmailMessage
from pathlib import Path

from PIL import Image, ImageDraw, ImageFilter, ImageFont

_VAT_RATE = 0.25
_CHARACTER_WIDTH = 6  # This is the width of 10-point Courier, in points.
_ROW_HEIGHT = 15
_INK = 30  # This and the next are gray levels, from 0 for black to 255 for white.
_PAPER = 238

_ITEMS = [
    ("Copy paper, A4", 12, 45.50),
    ("Desk lamp", 3, 1249.00),
    ("Printer toner", 4, 689.00),
    ("Freight", 1, 95.00),
]
_STATEMENT = "Invoice;Due date;Amount\n1042;2026-04-01;8930.00\n1043;2026-04-01;8930.00\n"
_PURCHASES = [
    ("Coffee, large", "4.50"),
    ("Cinnamon bun", "3.75"),
    ("Orange juice", "5.20"),
    ("", ""),
    ("TOTAL", "13.45"),
    ("Paid by card", "13.45"),
]


def write_samples(folder: Path) -> list[Path]:
    """Write an invoice, a scan of a receipt, a mail with attachments, and a file of a type that is not supported."""
    folder.mkdir(parents=True, exist_ok=True)
    files = {"invoice.pdf": _invoice("1042"), "receipt.jpg": _receipt(), "mail.eml": _mail(), "voicemail.wav": _sound()}
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return [folder / name for name in files]


def _invoice(invoice_number: str) -> bytes:
    """The table is stored column by column, so that only layout analysis puts its rows together."""
    net = sum(count * price for _, count, price in _ITEMS)
    rows = [
        ("Description", "Quantity", "Price", "Amount"),
        *((name, str(count), f"{price:,.2f}", f"{count * price:,.2f}") for name, count, price in _ITEMS),
        ("", "", "", ""),
        ("", "", "Subtotal", f"{net:,.2f}"),
        ("", "", f"VAT {_VAT_RATE:.0%}", f"{net * _VAT_RATE:,.2f}"),
        ("", "", "Total due", f"{net * (1 + _VAT_RATE):,.2f}"),
    ]
    texts = [
        (60, 780, "Northgate Supplies Ltd"),
        (60, 765, "14 Mill Lane"),
        (300, 780, "Invoice number"),
        (300, 765, "Due date"),
        (450, 780, invoice_number),
        (414, 765, "2026-04-01"),
        (60, 550, "Please pay the amount within thirty days."),
    ]
    for column, edge in enumerate((60, 270, 372, 474)):
        for number, row in enumerate(rows):
            right_aligned = column > 0
            left = edge - _CHARACTER_WIDTH * len(row[column]) if right_aligned else edge
            texts.append((left, 715 - _ROW_HEIGHT * number, row[column]))
    content = "".join(f"BT /F 10 Tf {x} {y} Td ({text}) Tj ET\n" for x, y, text in texts if text)
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 4 0 R /Resources << /Font << /F 5 0 R >> >> >>",
        f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Courier >>",
    ]
    body = "%PDF-1.4\n"
    table = "xref\n0 6\n0000000000 65535 f \n"
    for number, entry in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{entry}\nendobj\n"
    return f"{body}{table}trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n".encode()


def _receipt() -> bytes:
    """The image is skewed, blurred and speckled, as from a scanner."""
    paper = Image.new("L", (620, 640), _PAPER)
    draw = ImageDraw.Draw(paper)
    font = ImageFont.load_default(28)
    draw.text((310, 70), "HARBOUR BAKERY", _INK, ImageFont.load_default(38), "ms")
    draw.text((310, 120), "Receipt 7731", _INK, font, "ms")
    draw.text((310, 160), "2026-03-02", _INK, font, "ms")
    for number, (name, price) in enumerate(_PURCHASES):
        draw.text((60, 250 + 44 * number), name, _INK, font, "ls")
        draw.text((560, 250 + 44 * number), price, _INK, font, "rs")
    draw.text((310, 570), "Thank you for your visit", _INK, font, "ms")
    skewed = paper.rotate(angle=1.5, resample=Image.Resampling.BICUBIC, fillcolor=_PAPER)
    blurred = skewed.filter(ImageFilter.GaussianBlur(radius=0.7))
    noise = Image.frombytes("L", paper.size, random.Random(0).randbytes(paper.width * paper.height))
    file = io.BytesIO()
    Image.blend(blurred, noise, alpha=0.06).save(file, "JPEG", quality=70, dpi=(200, 200))
    return file.getvalue()


def _mail() -> bytes:
    mail = EmailMessage()
    mail["From"] = "Northgate Supplies Ltd <billing@northgate.example>"
    mail["To"] = "payables@harbour.example"
    mail["Subject"] = "Invoice 1043 and your statement"
    mail.set_content("Please find our invoice and your statement attached.")
    mail.add_attachment(_invoice("1043"), maintype="application", subtype="pdf", filename="invoice-1043.pdf")
    mail.add_attachment(_STATEMENT, subtype="csv", filename="statement.csv")
    return mail.as_bytes()


def _sound() -> bytes:
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(1600))
    return file.getvalue()
