"""Makes the PDFs and images that tests read. Every maker returns bytes, but for `picture`."""

import io
import zlib
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

A4 = (595, 842)
INVOICE_ROWS = [
    ("Description", "Quantity", "Price", "Amount"),
    ("Copy paper", "12", "45.50", "546.00"),
    ("Desk lamp", "3", "1,249.00", "3,747.00"),
    ("Freight charge", "1", "95.00", "95.00"),
]


def system_font(name):
    for path in Path("/usr/share/fonts").rglob(name):
        return path
    raise RuntimeError(f"The font {name} is missing. Run: scripts/system-packages tests")


def dejavu():
    """It has all Latin letters, Greek and Hebrew."""
    return system_font("DejaVuSans.ttf")


def unicode_font():
    registerFont(TTFont("DejaVu", dejavu()))
    return "DejaVu"


def pdf(*pages, size=A4, **options):
    """Each page is a function that draws on a ReportLab canvas."""
    file = io.BytesIO()
    canvas = Canvas(file, pagesize=size, invariant=True, **options)
    for draw in pages:
        canvas.setFont("Helvetica", 11)
        draw(canvas)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def lines(text, x=60, y=780):
    def draw(canvas):
        for number, line in enumerate(text.split("\n")):
            canvas.drawString(x, y - 15 * number, line)

    return draw


def together(*parts):
    return lambda canvas: [draw(canvas) for draw in parts]


def invoice(number="1042"):
    def draw(canvas):
        lines(f"Northgate Supplies Ltd\nInvoice number {number}\nPlease pay the amount within thirty days.")(canvas)
        for row, (name, *figures) in enumerate([*INVOICE_ROWS, ("Total due", "", "", "4,388.00")]):
            canvas.drawString(60, 700 - 18 * row, name)
            for x, figure in zip((320, 420, 520), figures, strict=True):
                canvas.drawRightString(x, 700 - 18 * row, figure)

    return draw


def pasted(image, x=0, y=0, width=A4[0], height=A4[1]):
    return lambda canvas: canvas.drawImage(ImageReader(image), x, y, width, height)


def scan(text):
    """A page that is one picture of a few short lines."""
    return pasted(picture(text, size=(827, 1170)))


def text_pdf(*pages):
    return pdf(*map(lines, pages))


def invoice_pdf(number="1042"):
    return pdf(invoice(number))


def scan_pdf(*texts):
    return pdf(*map(scan, texts))


def locked_pdf():
    return pdf(invoice(), encrypt="secret")


def picture(text, size=None, font=None):
    """Black on white, as a Pillow image. The default font has ASCII only."""
    font = ImageFont.truetype(font, 30) if font else ImageFont.load_default(30)
    _, _, right, bottom = ImageDraw.Draw(Image.new("L", (1, 1))).multiline_textbbox((40, 40), text, font, spacing=18)
    image = Image.new("L", size or (int(right) + 40, int(bottom) + 40), 255)
    ImageDraw.Draw(image).multiline_text((40, 40), text, 0, font, spacing=18)
    return image


def saved(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def image_file(text, format="PNG", **options):
    return saved(picture(text, **options), format)


def tiff(*texts):
    first, *others = map(picture, texts)
    return saved(first, "TIFF", save_all=True, append_images=others, compression="tiff_lzw")


def packed_stream(data, entries=b"", filters=b"/FlateDecode"):
    return b"<< %s /Filter %s /Length %d >>\nstream\n%s\nendstream" % (entries, filters, len(data), data)


def stream(content, entries=b""):
    return packed_stream(zlib.compress(content), entries)


def raw_pdf(*contents, resources=b"", font=b"", page=b"", objects=()):
    """A page for each content stream, or a missing page for None. /F is Helvetica, and `objects` count from 4."""
    first = 4 + len(objects)
    kids = b" ".join(b"%d 0 R" % (first + 2 * n) for n in range(len(contents)))
    bodies = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        b"<< /Type /Pages /Kids [%s] /Count %d /MediaBox [0 0 595 842] >>" % (kids, len(contents)),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding %s >>" % font,
        *objects,
    ]
    for content in contents:
        entries = b"/Resources << /Font << /F 3 0 R >> %s >> /Contents %d 0 R %s" % (resources, len(bodies) + 2, page)
        bodies += [b"null" if content is None else b"<< /Type /Page /Parent 2 0 R %s >>" % entries]
        bodies += [stream(content or b"")]
    data, table = b"%PDF-1.7\n", b"0000000000 65535 f \n"
    for number, body in enumerate(bodies, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    size = len(bodies) + 1
    trailer = b"trailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n" % (size, len(data))
    return data + b"xref\n0 %d\n" % size + table + trailer


def shown(text, x=60, y=780):
    """A content stream for `raw_pdf`."""
    return b"BT /F 11 Tf %g %g Td (%s) Tj ET\n" % (x, y, text.encode("cp1252"))


def _nested(innermost, depth, before, after):
    """Each form draws the next ten times."""
    form = b"/Type /XObject /Subtype /Form /BBox [0 0 595 842] /Resources << /XObject << /X %d 0 R >> >>"
    forms = [stream(b"/X Do " * 10, form % (5 + level)) for level in range(depth)] + [stream(innermost, form % 3)]
    pages = [*map(shown, before), b"/X Do", *map(shown, after)]
    return raw_pdf(*pages, resources=b"/XObject << /X 4 0 R >>", objects=forms)


def slow_pdf(before=(), after=()):
    """Has a page that keeps PDFium busy for many minutes in little memory, between pages with those texts."""
    return _nested(b"q Q " * 250_000, 5, before, after)


def greedy_pdf(before=(), after=()):
    """Has a page that takes gigabytes to parse."""
    return _nested(b"0 0 1 1 re f " * 10_000, 4, before, after)
