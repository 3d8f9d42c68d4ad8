"""Draw random text, and degrade it as printers, scanners, faxes and cameras do."""

import random
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from docmill.extraction.ocr.line_box import LineBox
from docmill.extraction.ocr.line_crop import LineCrop, crop_line
from docmill.extraction.ocr.pixels import Array, kernel, resize
from training.texts import random_line

# These Debian packages hold the font families below.
FONT_PACKAGES = (
    "fonts-anonymous-pro fonts-cantarell fonts-crosextra-caladea fonts-crosextra-carlito fonts-dejavu "
    "fonts-freefont-ttf fonts-hack fonts-inconsolata fonts-jetbrains-mono fonts-lato fonts-liberation2 "
    "fonts-noto-mono fonts-open-sans fonts-paratype fonts-roboto-unhinted fonts-terminus fonts-texgyre fonts-unifont"
)
_PROPORTIONAL = (
    "Cantarell-[RB]* Caladea-* Carlito-* DejaVuSans[-.C]* DejaVuSerif* FreeSans* FreeSerif* Lato-[RB][eo]* "
    "LiberationSans-* LiberationSerif-* OpenSans-[RBS]* PT[SNF][57]* Roboto-[RBM]* RobotoCondensed-[RB]* "
    "texgyreheros* texgyreadventor* texgyrepagella* texgyreschola*"
)
_MONOSPACED = (
    "Anonymous?Pro[.?]* DejaVuSansMono* FreeMono* Hack-* Inconsolata* JetBrainsMono-[RBL]* LiberationMono-* "
    "NotoSansMono-* PTM[57]* Terminus* unifont.*"
)
_SIZE = 48  # Text is drawn at this font size, and then scaled down.
_DEGRADATIONS = {"clean": 2, "low resolution": 2, "fax": 2.5, "thermal": 2.5, "photo": 2, "till": 1.5, "worn": 1.5}


class Generator:
    """A seeded source of degraded images of text. The ranges below are meant to span what real documents show."""

    def __init__(self, font_folders: list[Path], seed: int) -> None:
        self._rng = random.Random(seed)
        self._noise = np.random.default_rng(seed)
        files = sorted(file for folder in font_folders for file in folder.rglob("*.[ot]tf"))
        self._proportional = [_family(files, pattern) for pattern in _PROPORTIONAL.split()]
        self._monospaced = [_family(files, pattern) for pattern in _MONOSPACED.split()]

    def line_crops(self, count: int) -> Iterator[tuple[str, LineCrop]]:
        """Yield lines with their text, cropped by the same code that crops real ones."""
        uniform = self._rng.uniform
        while count:
            text, pixels, box = self._line()
            loose = box.part(-uniform(0, 0.3) * box.height, 0, box.length + uniform(0, 0.3) * box.height, box.height)
            loose = loose._replace(y=box.y + uniform(-0.08, 0.08) * box.height, height=box.height * uniform(0.9, 1.25))
            if crop := crop_line(loose, pixels):
                count -= 1
                yield text, crop

    def page(self, side: int) -> Array:
        """Return a square of a page at the detector's scale, with lines, rules and dark panels."""
        rng = self._rng
        page = np.full((side, side), 255, np.uint8)
        top = 0
        usual_height = rng.uniform(10, 22)
        while top < side:
            left = rng.randrange(side // 4)
            height = round(usual_height * rng.choice((1, 1, 1, 1, 1, 1.3, 2.5)))
            while left < side:
                _, pixels, box = self._line()
                pixels = box.crop(pixels)
                pixels = cv2.convertScaleAbs(pixels, alpha=255 / max(float(np.median(pixels)), 1))
                pixels = resize(pixels, box.length * height / box.height, height)[: side - top, : side - left]
                page[top : top + height, left : left + pixels.shape[1]] = pixels if rng.randrange(25) else 255 - pixels
                left += pixels.shape[1] + rng.choice((3, 3, 20, 60, 150))
            top += height + rng.choice((0, 0, 2, 6, 25))
            if not rng.randrange(6):
                page[top - 1 : top] = rng.randrange(150)
        turn = cv2.getRotationMatrix2D((side / 2, side / 2), rng.choice((0, 0, 0, 90, 180)) + rng.gauss(0, 2), 1)
        page = cv2.warpAffine(page, turn, (side, side), borderValue=rng.choice((255, 255, 60)))
        light = 1 - self._field(page.shape, side / 2) * rng.choice((0, 0, 0.1, 0.5))
        return np.clip(page * light + self._noise.normal(0, rng.uniform(0, 4), page.shape), 0, 255).astype(np.uint8)

    def _line(self) -> tuple[str, Array, LineBox]:
        rng = self._rng
        kind = rng.choices(list(_DEGRADATIONS), list(_DEGRADATIONS.values()))[0]
        monospaced = rng.random() < (0.75 if kind in ("thermal", "till") else 0.25)
        while True:
            text = random_line(rng)
            files = rng.choice(self._monospaced if monospaced else self._proportional)
            # Italics are rare on invoices.
            file = rng.choices(
                files, [0.15 if _font(file).getname()[1].endswith(("ic", "que")) else 1 for file in files]
            )[0]
            if all(_has_glyph(file, character) for character in text):
                break
        font = _font(file)
        width = round(font.getlength(text))
        image = Image.new("L", (width + 2 * _SIZE, 3 * _SIZE))
        draw = ImageDraw.Draw(image)
        draw.text((_SIZE, 1.85 * _SIZE), text, 255, font, "ls")
        for direction in (-1, 1):
            if not rng.randrange(3):
                draw.text((_SIZE, (1.85 + direction * rng.uniform(1.15, 1.5)) * _SIZE), text[::-1], 255, font, "ls")
        stretch = rng.uniform(0.7, 1.3) if kind == "till" else rng.uniform(0.9, 1.1)
        pixels = self._degrade(np.asarray(image, np.float32) / 255, kind, stretch)
        height, length = pixels.shape
        return text, pixels, LineBox(length / 2, height / 2, length * width / image.width, height * 0.4, 0)

    def _degrade(self, ink: Array, kind: str, stretch: float) -> Array:
        """Turn ink, from 0 to 1, into a grey image."""
        uniform = self._rng.uniform

        def scaled(pixels: Array, font_size: float, aspect: float = 1) -> Array:
            return resize(pixels, shape[1] * font_size / _SIZE * stretch, shape[0] * font_size / _SIZE * aspect)

        def blurred(pixels: Array, sigma: float) -> Array:
            return cv2.GaussianBlur(pixels, (0, 0), sigma)

        def binarized(pixels: Array, level: float, noise: float) -> Array:
            return (pixels + self._noise.normal(0, noise, pixels.shape) > level).astype(np.float32)

        shape = ink.shape
        size = uniform(20, 40)
        if kind == "low resolution":
            ink = blurred(scaled(ink, uniform(10, 16)), uniform(0.2, 0.6))
        elif kind == "fax":
            size = uniform(22, 32)
            ink = scaled(blurred(ink, uniform(0.5, 1.6)), size, self._rng.choice((0.48, 0.48, 0.48, 1)))
            ink = binarized(ink, uniform(0.3, 0.55), uniform(0.01, 0.1))
            ink[self._noise.random(ink.shape) < uniform(0, 0.002)] = 1
            ink = scaled(ink, size)
        elif kind == "photo":
            size = uniform(14, 32)
            skew = np.array([[1, uniform(-0.08, 0.08), 0], [0, 1, 0]])
            ink = blurred(scaled(cv2.warpAffine(ink, skew, shape[::-1]), size), size * uniform(0.02, 0.06))
        elif kind == "till":  # A coarse bitmap font.
            ink = binarized(scaled(ink, uniform(15, 26)), uniform(0.3, 0.5), 0)
            ink = blurred(scaled(ink, size), uniform(0.3, 1))
        elif kind == "worn":  # Pale print, which the scanner has made black and white.
            ink = blurred(scaled(ink, size), 0.6)
            ink *= 1 - uniform(0.2, 0.6) * self._field(ink.shape, uniform(2, 8))
            ink = blurred(binarized(ink, uniform(0.3, 0.5), uniform(0.03, 0.15)), 0.5)
        else:
            if not self._rng.randrange(5):
                ink = cv2.dilate(ink, kernel(2, 2))
            ink = blurred(scaled(ink, size), uniform(0.3, 1))
        if kind in ("thermal", "till"):
            ink *= 1 - uniform(0, 0.7) * self._field(ink.shape, uniform(2, 40))
            ink *= 1 - uniform(0.3, 0.9) * (self._noise.random(ink.shape[1]) < uniform(0, 0.08))  # Dead heating dots.
            ink *= 1 - uniform(0, 0.6) * self._field(ink.shape, 1.5)
        if kind == "fax":
            return (255 - 255 * ink).astype(np.uint8)
        paper = uniform(170, 255)
        contrast = paper * (uniform(0.25, 0.8) if kind in ("thermal", "photo") else uniform(0.65, 1))
        grey = paper - contrast * ink + self._noise.normal(0, uniform(0, 0.04) * contrast + uniform(0, 2), ink.shape)
        quality = [cv2.IMWRITE_JPEG_QUALITY, self._rng.randint(40, 95)]
        return cv2.imdecode(cv2.imencode(".jpg", np.clip(grey, 0, 255).astype(np.uint8), quality)[1], 0)

    def _field(self, shape: tuple[int, ...], grain: float) -> Array:
        """Return smooth noise from 0 to 1, which varies over about `grain` pixels."""
        coarse = self._noise.random((round(shape[0] / grain) + 2, round(shape[1] / grain) + 2), np.float32)
        return cv2.resize(coarse, shape[::-1])


def _family(files: list[Path], pattern: str) -> list[Path]:
    if found := [file for file in files if file.match(pattern)]:
        return found
    raise SystemExit(f"No font matches {pattern}. On Debian, run: apt-get install {FONT_PACKAGES}")


@cache
def _font(file: Path) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(file, _SIZE, layout_engine=ImageFont.Layout.BASIC)


@cache
def _has_glyph(file: Path, character: str) -> bool:
    """A font draws the same placeholder for every character that it lacks."""
    return character.isascii() or bytes(_font(file).getmask(character)) != bytes(_font(file).getmask("\U0010fffd"))
