"""Sample sheets: a square of images, a row of images for each class, or generated points over real ones."""

import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, PngImagePlugin

from bench.data.dataset import Dataset
from bench.files import atomic
from bench.runner.sampling import Samples

SIDE, POINTS, CANVAS, MOST_CLASSES = 8, 1000, 256, 20
GOLDEN_ANGLE = 137.5
"""Between the hues of successive classes, so that neighbours differ most."""


def to_picture(image: np.ndarray) -> Image.Image:
    return Image.fromarray(image[0] if len(image) == 1 else image.transpose(1, 2, 0))


def _filled(images: np.ndarray, count: int) -> np.ndarray:
    return np.pad(images, ((0, count - len(images)), (0, 0), (0, 0), (0, 0)))


def _tiles(images: np.ndarray) -> Image.Image:
    _, channels, height, width = images.shape
    rows = images.reshape(-1, SIDE, channels, height, width).transpose(2, 0, 3, 1, 4)
    return to_picture(rows.reshape(channels, -1, SIDE * width))


def _scatter(points: np.ndarray, labels: np.ndarray | None, dataset: Dataset) -> Image.Image:
    picture, real = Image.new("RGB", (CANVAS, CANVAS), "white"), dataset.subset("train")[:POINTS]
    draw, reach = ImageDraw.Draw(picture), 1.3 * np.abs(real).max()
    hues = [] if labels is None else [f"hsl({each * GOLDEN_ANGLE % 360}, 80%, 40%)" for each in labels]
    for cloud, colours, radius in ((real, ["#cccccc"] * len(real), 4), (points, hues or ["#0b5394"] * len(points), 1)):
        for (x, y), colour in zip(((cloud / reach).clip(-2, 2) * (1, -1) + 1) * CANVAS / 2, colours, strict=True):
            draw.circle((x, y), radius, colour)
    return picture


def _class_names(dataset: Dataset) -> list[str]:
    return [dataset.classes[each] for each in dataset.kept_classes[:MOST_CLASSES]]


def _save(path: Path, picture: Image.Image, rows: list[str] | None = None) -> None:
    """The names of the rows go into the text chunk `classes`, from which reports label them."""
    text = PngImagePlugin.PngInfo()
    if rows:
        text.add_text("classes", json.dumps(rows))
    with atomic(path) as partial:
        picture.save(partial, "PNG", pnginfo=text)


def write_sheet(path: Path, sampler: Samples, dataset: Dataset) -> None:
    if dataset.kind == "points":
        _save(path, _scatter(sampler.few(POINTS), sampler.labels(POINTS), dataset))
    elif sampler.labels(1) is not None:
        labels = np.arange(len(names := _class_names(dataset))).repeat(SIDE)
        _save(path, _tiles(sampler.few(len(labels), labels)), names)
    else:
        _save(path, _tiles(_filled(sampler.few(SIDE**2), SIDE**2)))


def write_real_sheets(path: Path, dataset: Dataset) -> None:
    """Images with classes get a second sheet beside it, whose name ends in `-classes`."""
    train, names = dataset.subset("train"), _class_names(dataset)
    if dataset.kind == "points":
        return _save(path, _scatter(train[:POINTS], None, dataset))
    _save(path, _tiles(_filled(train[: SIDE**2], SIDE**2)))
    if len(names) > 1 and train.labels is not None and not dataset.stacked:
        labels = train.labels[train.rows]
        rows = [_filled(train.array[train.rows[labels == label][:SIDE]], SIDE) for label in range(len(names))]
        _save(path.with_stem(f"{path.stem}-classes"), _tiles(np.concatenate(rows)), names)
    return None
