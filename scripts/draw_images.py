"""Draws the README's images from the samples of `docmill demo`. It needs Chromium. Run it with `make images`."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pypdfium2
from PIL import Image, ImageOps

from docmill.samples import write_samples

IMAGES = Path(__file__).resolve().parents[1] / "docs/images"
INVOICE_MARGINS = (45, 530, 105, 35)  # The blank points to cut from the left, bottom, right and top.
INVOICE_SCALE = 1.5
WINDOW_SIZE = "1200,760"
PALETTE_SIZE = 32  # Enough for print, and it keeps each file small.


def save(image, name):
    image.convert("RGB").quantize(PALETTE_SIZE, Image.Quantize.FASTOCTREE).save(IMAGES / name, optimize=True)


def draw_invoice(pdf):
    with pypdfium2.PdfDocument(pdf) as document:
        image = document[0].render(scale=INVOICE_SCALE, crop=INVOICE_MARGINS).to_pil()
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
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_samples(folder)
        draw_invoice(folder / "invoice.pdf")
        draw_inspect_page(folder / "receipt.jpg", folder)


if __name__ == "__main__":
    main()
