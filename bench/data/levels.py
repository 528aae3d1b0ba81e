"""Which stored values are black and white. Never the data's own extremes: that would stretch a dim set."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bench.data.spec import Range, Reading
from bench.errors import InputError

UNIT, SIGNED, BYTES, WORDS = (0, 1), (-1, 1), (0, 255), (0, 65535)
SAMPLE = 2_000_000
"""About as many of a source's values are kept, to tell stray values from its bulk."""
SLACK, DARK_BYTE = 1e-4, 16
MARGIN, MOST_CLAMPED = 0.1, 0.02
"""Generators overshoot. A value counts as clamped if it lies outside a range by this share of its width."""


@dataclass(frozen=True)
class Levels:
    """The extremes of some stored values, and a random sample of them."""

    name: str
    low: float
    high: float
    sample: np.ndarray

    @classmethod
    def of(cls, name: str, values: np.ndarray, share: float) -> "Levels":
        """`share` is the part of the source that `values` are."""
        low, high = float(values.min()), float(values.max())
        if not math.isfinite(low + high):
            raise InputError(f"{name}: holds NaN or infinite values")
        if (count := math.ceil(SAMPLE * share)) < values.size:
            values = values[np.unravel_index(np.random.default_rng(0).integers(values.size, size=count), values.shape)]
        return cls(name, low, high, values.astype(np.float32).ravel())

    @classmethod
    def join(cls, parts: Sequence["Levels"]) -> "Levels":
        low, high = min(part.low for part in parts), max(part.high for part in parts)
        return cls(parts[0].name, low, high, np.concatenate([part.sample for part in parts]))

    def __str__(self) -> str:
        return f"{self.name}: values from {self.low:g} to {self.high:g}"

    def within(self, bounds: Range) -> bool:
        return bounds[0] - SLACK <= self.low and self.high <= bounds[1] + SLACK

    def clamped(self, bounds: Range) -> float:
        margin = MARGIN * (bounds[1] - bounds[0])
        return float(np.mean((self.sample < bounds[0] - margin) | (self.sample > bounds[1] + margin)))

    def narrower_than(self, bounds: Range) -> Range | None:
        """A usual range that these values fill, and that is half as wide as `bounds` or less."""
        for other in (UNIT, SIGNED, BYTES):
            times, filled = (
                (bounds[1] - bounds[0]) / (other[1] - other[0]),
                (self.high - self.low) / (other[1] - other[0]),
            )
            if times >= 2 and (filled >= 0.5 or (filled and times > 100)) and self.clamped(other) < 0.001:
                return other
        return None


def span(bounds: Range) -> str:
    return f"{bounds[0]:g}..{bounds[1]:g}"


def _keys(*ranges: Range) -> str:
    return " or ".join(f"`range: [{black:g}, {white:g}]`" for black, white in ranges)


def check_stated(levels: Levels, stated: Range) -> None:
    remedy = "correct `range`, or set `force_range: true` if that is meant"
    if (share := levels.clamped(stated)) > MOST_CLAMPED:
        raise InputError(f"{levels} do not fit the range {span(stated)}, which would clamp {share:.0%}; {remedy}")
    if other := levels.narrower_than(stated):
        raise InputError(f"{levels} look like {span(other)}, and leave much of {span(stated)} unused; {remedy}")


def check_not_dark(levels: Levels, assumed: Range) -> None:
    """Sensors write 10, 12 or 14 bits into 16, and some sets count to 16 in a byte."""
    limit = assumed[1] / 4 if assumed == WORDS else assumed[1] * DARK_BYTE / 255
    lit = levels.sample[levels.sample > 0]
    if assumed[0] == 0 and lit.size and (bright := float(np.quantile(lit, 0.99, method="lower"))) <= limit:
        white = 2 ** math.ceil(math.log2(bright + 1)) - 1 if bright > DARK_BYTE else bright
        raise InputError(
            f"{levels} are nearly all dark on the scale {span(assumed)}, so the images are dark or white is "
            f"about {white:g}; set {_keys((0, white), assumed)}"
        )


def _usual_range(levels: Levels, dtype: np.dtype) -> Range:
    if levels.within(UNIT):
        return UNIT
    if levels.within(SIGNED):
        if np.mean(levels.sample < -0.6) < 0.001:
            raise InputError(f"{levels} may be 0..1 with strays, or -1..1 without black; set {_keys(UNIT, SIGNED)}")
        return SIGNED
    # Floats that peak just above 1 are far more likely standardised than nearly black.
    if levels.within(BYTES) and (levels.high > DARK_BYTE or dtype.kind != "f"):
        return BYTES
    if dtype.kind == "u" and dtype.itemsize == 2:
        return WORDS
    raise InputError(f"{levels} fit none of 0..1, -1..1 and 0..255; set range: [black, white]")


def suits_bytes(stated: Range) -> bool:
    return stated[0] >= 0 and stated[1] <= 255


def _is_meant(stated: Range, levels: Levels, dtype: np.dtype) -> bool:
    """One `range` may serve both sides of a score, and is then not meant for a side that plainly has another type."""
    if dtype == np.uint8:
        return suits_bytes(stated) and not stated[1] <= DARK_BYTE < levels.high
    return not (stated[1] <= 1 and levels.high > DARK_BYTE and (dtype.kind == "u" or levels.within(BYTES)))


def settle_range(parts: Sequence[Levels], dtype: np.dtype, reading: Reading) -> Range:
    """One range for all arrays of a source."""
    whole = Levels.join(parts)
    if reading.range and _is_meant(reading.range, whole, dtype):
        for levels in [] if reading.force_range else parts:
            check_stated(levels, reading.range)
        return reading.range
    usual = _usual_range(whole, dtype)
    for levels in parts if len(parts) > 1 else []:
        if other := levels.narrower_than(usual):
            raise InputError(
                f"{levels} look like {span(other)}, and the other arrays like {span(usual)}; "
                "save all on one scale, or set `range` and `force_range: true`"
            )
    check_not_dark(whole, usual)
    return usual


def to_bytes(values: np.ndarray, black: float, white: float) -> np.ndarray:
    if values.dtype == np.uint8 and (black, white) == BYTES:
        return np.ascontiguousarray(values)
    scaled = values.astype(np.float64)
    scaled -= black
    scaled *= 255 / (white - black)
    return np.rint(np.clip(scaled, 0, 255, out=scaled), out=scaled).astype(np.uint8)


def check_transparency(name: str, band: np.ndarray) -> None:
    """Transparency is opaque on the subject and clear around it. A measured band, such as infrared, lies between."""
    opaque = np.count_nonzero(band == 255)
    if not opaque or opaque < np.count_nonzero(band) - opaque:
        raise InputError(
            f"{name}: the fourth band may be transparency or a measurement, such as infrared; "
            "set `alpha: true`, or `alpha: false` to leave it out"
        )
