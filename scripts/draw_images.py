"""Draws the README's invented invoice and its screenshot. It needs Chromium. Run it with `make images`."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pypdfium2
from PIL import Image, ImageOps
from reportlab.pdfgen.canvas import Canvas

from docmill.samples import write_samples

IMAGES = Path(__file__).resolve().parents[1] / "docs/images"
INVOICE_SIZE = (310, 230)  # In points.
INVOICE_SCALE = 2
INVOICE_ROWS = [
    ("Description", "Qty", "Price", "Amount"),
    ("Copy paper, A4", "12", "45.50", "546.00"),
    ("Desk lamp", "3", "1,249.00", "3,747.00"),
    ("Freight", "1", "95.00", "95.00"),
    ("", "", "VAT 25%", "1,097.00"),
    ("", "", "Total due", "5,485.00"),
]
BLUE = "#0b4f8a"
WINDOW_SIZE = "1100,660"
PALETTE_SIZE = 32  # Enough for print, and it keeps each file small.


def save(image, name):
    image.convert("RGB").quantize(PALETTE_SIZE, Image.Quantize.FASTOCTREE).save(IMAGES / name, optimize=True)


def write_invoice(pdf):
    canvas = Canvas(str(pdf), pagesize=INVOICE_SIZE, invariant=True)
    canvas.setFillColor(BLUE)
    canvas.setFont("Helvetica-Bold", 12)
    canvas.drawString(20, 198, "Northgate Supplies Ltd")
    canvas.drawRightString(290, 198, "Invoice 1042")
    canvas.rect(14, 138, 282, 18, stroke=False, fill=True)
    canvas.setStrokeColor(BLUE)
    canvas.line(180, 82, 296, 82)
    canvas.setFillColor("black")
    canvas.setFont("Helvetica", 10)
    canvas.drawString(20, 183, "14 Mill Lane")
    canvas.drawRightString(290, 183, "Due 2026-04-01")
    canvas.drawString(20, 20, "Please pay the amount within thirty days.")
    for number, (description, *figures) in enumerate(INVOICE_ROWS):
        y = 143 - 18 * number
        canvas.setFillColor("black" if number else "white")
        canvas.setFont("Helvetica-Bold" if number in (0, len(INVOICE_ROWS) - 1) else "Helvetica", 10)
        canvas.drawString(20, y, description)
        for x, figure in zip((160, 226, 290), figures, strict=True):
            canvas.drawRightString(x, y, figure)
    canvas.save()


def draw_invoice(pdf):
    with pypdfium2.PdfDocument(pdf) as document:
        image = document[0].render(scale=INVOICE_SCALE).to_pil()
    save(ImageOps.expand(image, 1, "silver"), "invoice.png")


def draw_inspect_page(scan, folder):
    page = folder / "page.html"
    screenshot = folder / "screenshot.png"
    subprocess.run([Path(sys.executable).with_name("docmill"), "inspect", scan, "--out", page], check=True)
    chromium = shutil.which("chromium") or sys.exit("Chromium is not on PATH. Install it, and run this again.")
    command = [chromium, "--headless", "--disable-gpu", "--hide-scrollbars", f"--window-size={WINDOW_SIZE}"]
    command += ["--no-first-run", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    command += ["--disable-sync", f"--user-data-dir={folder / 'profile'}", f"--screenshot={screenshot}"]
    if os.geteuid() == 0:
        command.append("--no-sandbox")  # Chromium does not start as root without it.
    subprocess.run([*command, page.as_uri()], check=True, capture_output=True)
    save(ImageOps.expand(Image.open(screenshot), 1, "silver"), "inspect.png")


def main():
    write_invoice(IMAGES / "invoice.pdf")
    draw_invoice(IMAGES / "invoice.pdf")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_samples(folder)
        draw_inspect_page(folder / "receipt.jpg", folder)


if __name__ == "__main__":
    main()
