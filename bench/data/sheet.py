"""A picture of a prepared data set: a row per class, with training images and then held-out ones."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps, get_data_path
from PIL import Image, ImageDraw, ImageFont

from bench.data.dataset import Dataset, Subset
from bench.files import atomic

COLUMNS = {"training": 12, "held out": 4}
MOST_ROWS, UNLABELLED_ROWS = 100, 8
TILE, GAP, HEADING, LONGEST_NAME = 64, 2, 22, 28
CANVAS, POINTS = 512, 5000


def _tile(image: np.ndarray, side: int) -> Image.Image:
    picture = Image.fromarray(image[0] if len(image) == 1 else image.transpose(1, 2, 0))
    return picture.resize((side, side), Image.Resampling.NEAREST if side >= picture.width else Image.Resampling.BICUBIC)


def _rows(dataset: Dataset, parts: list[Subset]) -> list[tuple[str, list[np.ndarray]]]:
    """Each row's title, and its images in each part."""
    labels = [dataset.labels[part.rows] for part in parts]
    titles = {index: dataset.classes[index][:LONGEST_NAME] for index in dataset.kept_classes[:MOST_ROWS]}
    titles |= {-1: "no label"} if any((each < 0).any() for each in labels) else {}
    rows = []
    for index, title in titles.items():
        members = [part.rows[each == index] for part, each in zip(parts, labels, strict=True)]
        for line in range(1 if dataset.kept_classes else min(UNLABELLED_ROWS, -(-len(members[0]) // 12))):
            shown = [each[line * count :][:count] for each, count in zip(members, COLUMNS.values(), strict=True)]
            rows.append((f"{title} ({len(members[0]):,})" if line == 0 else "", shown))
    return rows


def _images(dataset: Dataset) -> Image.Image:
    font = ImageFont.truetype(Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), 13)
    array, rows = dataset.array, _rows(dataset, [dataset.subset("train"), dataset.subset("held_out")])
    side = dataset.shape[1] * (TILE // dataset.shape[1]) or TILE
    step, margin = side + GAP, int(max(font.getlength(title) for title, _ in rows)) + 16
    starts = margin, margin + COLUMNS["training"] * step + side // 2
    # Neither black nor white, so that images which are wrongly either stand out.
    sheet = Image.new("RGB", (starts[1] + COLUMNS["held out"] * step, HEADING + len(rows) * step), "#cfdcea")
    draw = ImageDraw.Draw(sheet)
    for start, heading in zip(starts, COLUMNS, strict=True):
        draw.text((start, HEADING / 2), heading, "black", font, "lm")
    for line, (title, shown) in enumerate(rows):
        top = HEADING + line * step
        draw.text((8, top + side / 2), title, "black", font, "lm")
        for start, members in zip(starts, shown, strict=True):
            for column, row in enumerate(members):
                sheet.paste(_tile(array[row], side), (start + column * step, top))
    return sheet


def _points(dataset: Dataset) -> Image.Image:
    shown, sheet = dataset.subset("train").part(0, POINTS), Image.new("RGB", (CANVAS, CANVAS), "white")
    places = (shown[:] / (1.1 * np.abs(shown[:]).max()) * (1, -1) + 1) * CANVAS / 2
    draw, colours = ImageDraw.Draw(sheet), colormaps["tab10"](dataset.labels[shown.rows] % 10, bytes=True)
    for place, colour in zip(places.tolist(), colours.tolist(), strict=True):
        draw.circle(place, 1, tuple(colour))
    return sheet


def write_class_sheet(dataset: Dataset, path: Path) -> None:
    with atomic(path) as partial:
        (_images if dataset.kind == "images" else _points)(dataset).save(partial, "PNG")
