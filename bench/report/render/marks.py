"""Where each variant lies in a drawn figure, so that the page can mark it. Artists name their variant by `gid`."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D

Marks = dict[int, list[list[list[float]]]]
"""By the variant's number, its lines and frames, as points in percent of the figure from its top left."""


def marks_of(figure: Figure, variants: Sequence[str]) -> Marks:
    marks: Marks = {}
    for artist in (artist for ax in figure.axes for artist in (ax, *ax.lines, *ax.images)):
        if (name := artist.get_gid()) not in variants:
            continue
        if isinstance(artist, Line2D):
            points = artist.get_transform().transform(np.asarray(artist.get_xydata(), float))
        else:
            assert isinstance(artist, Axes | AxesImage)
            points = artist.get_window_extent().corners()[[0, 1, 3, 2, 0]]
        shares = figure.transFigure.inverted().transform(points[np.isfinite(points).all(axis=1)]) * (1, -1) + (0, 1)
        marks.setdefault(variants.index(str(name)), []).append((100 * shares).round(2).tolist())
    return marks
