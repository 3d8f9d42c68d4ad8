"""Makes a PDF's pages of an image file, with no loss. A JPEG's bytes are copied, and so are most PNGs'."""

import io
import math
import struct
import zlib
from collections.abc import Iterator
from typing import IO

import pikepdf
from pikepdf import Array, Dictionary, Matrix, Name, Stream
from PIL import ExifTags, Image, ImageOps
from PIL.TiffImagePlugin import STRIPBYTECOUNTS, STRIPOFFSETS, TiffImageFile

from docmill.extraction.formats.image import open_pages
from docmill.extraction.greyscale import to_greyscale
from docmill.extraction.searchable.font import compressed_stream

_POINTS_PER_INCH = 72
_A4_SQUARE_INCHES = 8.27 * 11.69
_SCREEN_DPI = 96  # Cameras and screenshots state this or less, whatever the size of the paper.
_MAX_PAGE_POINTS = 14_400  # Viewers refuse a longer side.
_MAX_DPI = 2400  # No document is scanned finer, so a higher figure is an error in the file.
_PNG_SIGNATURE_BYTES = 8
_PNG_PREDICTORS = 15
_PNG_COMPRESSION_LEVEL = 3  # Higher levels take several times as long, and save little on a scan.
_PNG_MODES = ("1", "L", "P", "RGB", "I;16")
_COLOUR_SPACES = {1: Name.DeviceGray, 3: Name.DeviceRGB, 4: Name.DeviceCMYK}
_ICC_SIGNATURES = {1: b"GRAY", 3: b"RGB ", 4: b"CMYK"}
_ICC_SIGNATURE_BYTES = slice(16, 20)

# For each EXIF orientation, the matrix that turns or mirrors the unit square as a viewer does.
_UPRIGHT = {
    1: Matrix(1, 0, 0, 1, 0, 0),
    2: Matrix(-1, 0, 0, 1, 1, 0),
    3: Matrix(-1, 0, 0, -1, 1, 1),
    4: Matrix(1, 0, 0, -1, 0, 1),
    5: Matrix(0, -1, -1, 0, 1, 1),
    6: Matrix(0, -1, 1, 0, 0, 1),
    7: Matrix(0, 1, 1, 0, 0, 0),
    8: Matrix(0, 1, -1, 0, 1, 0),
}


def add_image_pages(pdf: pikepdf.Pdf, file: IO[bytes], max_pixels: int) -> Iterator[Matrix]:
    """Add a page for each frame. Yield for each the matrix from the pixels, as they are shown, to the page."""
    for image in open_pages(file, max_pixels):
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
        dpi = [float(each) for each in image.info.get("dpi", (0, 0))]
        if image.format == "TIFF":  # Pillow turns a TIFF as it decodes it.
            ImageOps.exif_transpose(image, in_place=True)
        upright = _UPRIGHT.get(orientation, Matrix())
        if upright.b:
            dpi.reverse()
        if image.format == "TIFF":
            upright = Matrix()
        columns, rows = image.size[::-1] if upright.b else image.size
        width, height = _page_size(columns, rows, *dpi)
        page = pikepdf.Page(Dictionary(Type=Name.Page, MediaBox=[0, 0, width, height]))
        content = b"q %s cm /Scan Do Q\n" % (upright @ Matrix().scaled(width, height)).encode()
        page.Resources = Dictionary(XObject=Dictionary(Scan=_image_stream(pdf, image, file)))
        page.Contents = Stream(pdf, content)
        pdf.pages.append(page)
        yield Matrix(width / columns, 0, 0, -height / rows, 0, height)


def _page_size(columns: int, rows: int, x_dpi: float, y_dpi: float) -> tuple[float, float]:
    """Return the paper's size in points. If the file does not tell it, the page is no larger than A4 in area."""
    is_stated = all(0 < dpi <= _MAX_DPI for dpi in (x_dpi, y_dpi)) and round(max(x_dpi, y_dpi)) > _SCREEN_DPI
    if not is_stated:
        x_dpi = max(math.sqrt(columns * rows / _A4_SQUARE_INCHES), _SCREEN_DPI)
        y_dpi = x_dpi
    width = columns / x_dpi * _POINTS_PER_INCH
    height = rows / y_dpi * _POINTS_PER_INCH
    scale = min(_MAX_PAGE_POINTS / max(width, height), 1)
    return round(width * scale, 2), round(height * scale, 2)


def _image_stream(pdf: pikepdf.Pdf, image: Image.Image, file: IO[bytes]) -> Stream:
    if image.format in ("JPEG", "MPO"):
        stream = Stream(pdf, _whole(file), Filter=Name.DCTDecode, BitsPerComponent=8)
        stream.ColorSpace = _colour_space(pdf, image, len(image.getbands()))
        if image.mode == "CMYK":  # Such a JPEG stores its inks inverted.
            stream.Decode = [1, 0] * 4
    elif _is_plain_png(image):
        stream = _from_png(pdf, image, _whole(file))
    else:
        stream = _from_pixels(pdf, image)
    stream.Type = Name.XObject
    stream.Subtype = Name.Image
    stream.Width = image.width
    stream.Height = image.height
    return stream


def _whole(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read()


def _is_plain_png(image: Image.Image) -> bool:
    """Tell whether a PDF can hold the file's compressed data as it is."""
    if image.format != "PNG" or image.mode not in _PNG_MODES:
        return False
    return not (image.has_transparency_data or image.info.get("interlace") or getattr(image, "is_animated", False))


def _from_pixels(pdf: pikepdf.Pdf, image: Image.Image) -> Stream:
    if image.has_transparency_data and not image.mode.startswith("I"):
        with_alpha = image.convert("RGBA")
        stream = _from_pixels(pdf, with_alpha.convert("RGB"))
        stream.SMask = _image_stream(
            pdf, Image.frombytes("L", image.size, with_alpha.tobytes("raw", "A")), io.BytesIO()
        )
        return stream
    if image.mode == "1":
        return _as_fax(pdf, image)
    if image.mode == "CMYK":
        data = zlib.compress(image.tobytes(), _PNG_COMPRESSION_LEVEL)
        return Stream(pdf, data, Filter=Name.FlateDecode, BitsPerComponent=8, ColorSpace=_colour_space(pdf, image, 4))
    if image.mode not in _PNG_MODES:
        image = to_greyscale(image) if image.mode.startswith(("I", "F")) else image.convert("RGB")
    png = io.BytesIO()
    image.save(png, "PNG", compress_level=_PNG_COMPRESSION_LEVEL)
    return _from_png(pdf, image, png.getvalue())


def _from_png(pdf: pikepdf.Pdf, image: Image.Image, png: bytes) -> Stream:
    chunks: dict[bytes, list[bytes]] = {}
    position = _PNG_SIGNATURE_BYTES
    header = struct.Struct(">I4s")
    while b"IEND" not in chunks and position + header.size <= len(png):
        length, kind = header.unpack_from(png, position)
        position += header.size
        chunks.setdefault(kind, []).append(png[position : position + length])
        position += length + struct.calcsize(">I")  # A checksum follows the data.
    _, _, bits = struct.unpack_from(">IIB", chunks[b"IHDR"][0])
    components = len(image.getbands())
    colour_space = _colour_space(pdf, image, 3 if image.mode == "P" else components)
    if image.mode == "P":
        palette = chunks[b"PLTE"][0]
        colour_space = Array([Name.Indexed, colour_space, len(palette) // 3 - 1, palette])
    return Stream(
        pdf,
        b"".join(chunks[b"IDAT"]),
        Filter=Name.FlateDecode,
        DecodeParms=Dictionary(
            Predictor=_PNG_PREDICTORS, Colors=components, BitsPerComponent=bits, Columns=image.width
        ),
        BitsPerComponent=bits,
        ColorSpace=colour_space,
    )


def _as_fax(pdf: pikepdf.Pdf, image: Image.Image) -> Stream:
    """Pillow writes CCITT Group 4 only inside a TIFF, so the data is the single strip of one."""
    tiff = io.BytesIO()
    without_tags = Image.frombytes("1", image.size, image.tobytes())
    without_tags.save(tiff, "TIFF", compression="group4", strip_size=image.width * image.height)
    tags = TiffImageFile(io.BytesIO(tiff.getvalue())).tag_v2
    tiff.seek(tags[STRIPOFFSETS][0])
    return Stream(
        pdf,
        tiff.read(tags[STRIPBYTECOUNTS][0]),
        Filter=Name.CCITTFaxDecode,
        DecodeParms=Dictionary(K=-1, BlackIs1=True, Columns=image.width, Rows=image.height),
        BitsPerComponent=1,
        ColorSpace=Name.DeviceGray,
    )


def _colour_space(pdf: pikepdf.Pdf, image: Image.Image, components: int) -> pikepdf.Object:
    profile = image.info.get("icc_profile") or b""
    if profile[_ICC_SIGNATURE_BYTES] != _ICC_SIGNATURES[components]:
        return _COLOUR_SPACES[components]
    stream = compressed_stream(pdf, profile)
    stream.N = components
    return Array([Name.ICCBased, stream])
