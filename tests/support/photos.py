"""Receipts and invoices with known rows, and simulated phone photos of them."""

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from tests.support.files import system_font

GOODS = ["Coffee", "Rye bread", "Butter", "Green apples", "Milk", "Paper towels", "Cheese", "Sea salt", "Rice", "Soap"]
GOODS += ["Tomatoes", "Batteries", "Honey", "Dark chocolate", "Lemons", "Pasta"]


def priced_rows(seed, count=12):
    random = np.random.default_rng(seed)
    return [(str(name), f"{random.uniform(10, 999):.2f}") for name in random.permutation(GOODS)[:count]]


def receipt(rows, width=620, pitch=38, heading=None, font="DejaVuSansMono.ttf"):
    """Each row has its first cell at the left margin, and the others right-aligned in columns."""
    face = ImageFont.truetype(system_font(font), 26)
    top = 130 if heading else 50
    image = Image.new("L", (width, top + pitch * len(rows) + 50), 255)
    draw = ImageDraw.Draw(image)
    if heading:
        draw.text((width / 2, 50), heading, 0, face, "ma")
    for number, (label, *cells) in enumerate(rows):
        y = top + pitch * number
        draw.text((40, y), label, 0, face)
        for column, cell in enumerate(reversed(cells)):
            draw.text((width - 40 - 220 * column, y), cell, 0, face, "ra")
    return image


def creased(page, seed, depth=9):
    """The paper is folded along a grid, and each crossing is moved up or down by about `depth` pixels."""
    shifts = np.random.default_rng(seed).normal(0, depth, (5, 4)).astype(np.float32)
    x, y = np.float32(np.meshgrid(np.arange(page.width), np.arange(page.height)))
    y += cv2.resize(shifts, page.size)
    return Image.fromarray(cv2.remap(np.asarray(page), x, y, cv2.INTER_LINEAR, borderValue=255))


def photo(page, seed, curl=0.05, perspective=0.08, shadow=0.5):
    """The page lies curled on a striped table, seen at an angle and partly in shadow."""
    random = np.random.default_rng(seed)
    width, height = page.size
    margin = max(page.size) // 5
    size = width + 2 * margin, height + 2 * margin
    corners = np.float32([(0, 0), (width, 0), (width, height), (0, height)])
    seen = corners + margin + random.uniform(-perspective, perspective, (4, 2)) * min(page.size)
    grid = np.float32(np.dstack(np.meshgrid(np.arange(size[0]), np.arange(size[1]))))
    x, y = cv2.split(cv2.perspectiveTransform(grid, cv2.getPerspectiveTransform(np.float32(seen), corners)))
    phase, upper, lower = random.uniform((0, 0.5, -1), (2 * np.pi, 1, 1))
    y += curl * width * np.sin(np.pi * x / width + phase) * (upper + (lower - upper) * y / height)
    table = cv2.resize(random.uniform(50, 130, (6, 200)).astype(np.float32), size)
    paper = np.asarray(page, np.float32) * 0.75 + 35
    pixels = cv2.remap(paper, x, y, cv2.INTER_LINEAR, dst=table, borderMode=cv2.BORDER_TRANSPARENT)
    across = (grid - np.divide(size, 2)) @ (np.cos(phase), np.sin(phase))
    pixels *= 1 - shadow * np.clip(across / 40, 0, 1)
    pixels = cv2.GaussianBlur(pixels, (0, 0), 1) + random.normal(0, 3, pixels.shape)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def dot_matrix(rows, pitch, dot):
    """Each pixel of a tiny rendering becomes a dot of this diameter, with its neighbours `pitch` pixels away."""
    face = ImageFont.truetype(system_font("DejaVuSansMono.ttf"), 12)
    tiny = Image.new("1", (240, 20 * len(rows) + 20))
    for number, (label, amount) in enumerate(rows):
        ImageDraw.Draw(tiny).text((10, 10 + 20 * number), f"{label:20}{amount:>10}", 1, face)
    image = Image.new("L", (tiny.width * pitch * 3, tiny.height * pitch * 3), 245)
    for y, x in np.argwhere(tiny) * pitch * 3:
        ImageDraw.Draw(image).ellipse((x, y, x + 3 * dot - 1, y + 3 * dot - 1), 50)
    return image.reduce(3)
