"""Sample sheets: a square of images, or generated points over real ones."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from bench.data.dataset import Dataset
from bench.files import atomic

SIDE, POINTS, CANVAS = 8, 1000, 256


def sheet_count(dataset: Dataset) -> int:
    return SIDE**2 if dataset.kind == "images" else POINTS


def to_picture(image: np.ndarray) -> Image.Image:
    return Image.fromarray(image[0] if len(image) == 1 else image.transpose(1, 2, 0))


def _tiles(images: np.ndarray) -> Image.Image:
    _, channels, height, width = images.shape
    tiles = np.pad(images, ((0, SIDE**2 - len(images)), (0, 0), (0, 0), (0, 0)))
    rows = tiles.reshape(SIDE, SIDE, channels, height, width).transpose(2, 0, 3, 1, 4)
    return to_picture(rows.reshape(channels, SIDE * height, SIDE * width))


def _scatter(points: np.ndarray, real: np.ndarray) -> Image.Image:
    picture = Image.new("RGB", (CANVAS, CANVAS), "white")
    draw, reach = ImageDraw.Draw(picture), 1.3 * np.abs(real).max()
    for cloud, colour, radius in ((real, "#cccccc", 4), (points, "#0b5394", 1)):
        for x, y in ((cloud / reach).clip(-2, 2) * (1, -1) + 1) * CANVAS / 2:
            draw.circle((x, y), radius, colour)
    return picture


def write_sheet(path: Path, samples: np.ndarray, dataset: Dataset) -> None:
    picture = _tiles(samples) if dataset.kind == "images" else _scatter(samples, dataset.subset("train")[:POINTS])
    with atomic(path) as partial:
        picture.save(partial, "PNG")
