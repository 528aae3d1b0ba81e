"""The three ways to count how much training a run has had."""

from enum import Enum

TOLERANCE = 0.02
"""Amounts that differ by less than this share count as equal."""


class Work(Enum):
    """By its column in the results and the scores."""

    IMAGES = "images_seen"
    UPDATES = "g_steps"
    TIME = "train_seconds"

    @property
    def title(self) -> str:
        return {Work.IMAGES: "real images", Work.UPDATES: "generator updates", Work.TIME: "training time"}[self]

    def amount(self, value: float) -> str:
        if self is not Work.TIME:
            return f"{value:,.0f}"
        return f"{value:,.0f} s" if value >= 100 else f"{value:.3g} s"


LENGTHS = {"steps": Work.UPDATES, "images": Work.IMAGES, "seconds": Work.TIME, "epochs": Work.IMAGES}
"""What each way of giving a grid's length holds equal. A row's length is in the first of these columns that it has."""
