"""Line crops for the tests of recognition."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from docmill.extraction.ocr.line_box import LineBox
from docmill.extraction.ocr.line_crop import crop_line
from tests.support.files import dejavu

FONT = ImageFont.truetype(dejavu(), 32)


def crop_of(text):
    length = round(FONT.getlength(text))
    image = Image.new("L", (length + 100, 150), 255)
    ImageDraw.Draw(image).text((50, 75), text, 0, FONT, "lm")
    return crop_line(LineBox(image.width / 2, 75, length + 10, 1.3 * FONT.size, 0), np.asarray(image))
