"""Finding mode collapse in a run's history of SFD."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bench.store.record import Collapse

WINDOW = 5
"""Checks in the running median, so that a spike of one or two is no collapse."""
RISE = 1.5
NEAR = 0.6
"""SFD as a share of the data's spread. No constant generator gets below 1."""
COLLAPSED = 0.3
NARROW, VARIED = 0.3, 0.5
"""The samples' own spread, as a share of the data's. With one level, a run that drifts across it would be flagged."""


def smoothed(series: np.ndarray) -> np.ndarray:
    """Entry i is the median of the checks i to i + WINDOW - 1."""
    return np.median(sliding_window_view(series, WINDOW), axis=1)


def _final_stretch(sound: np.ndarray) -> int | None:
    """The check from which no entry of a smoothed series is sound; None if its last is."""
    return None if sound[-1] else int(np.flatnonzero(sound)[-1]) + 1 + WINDOW // 2


def lasting_rise(series: np.ndarray, rise: float = RISE, level: float = 0.0) -> int | None:
    """The check from which the series stays, to its end, above `level` and `rise` times its earlier best."""
    smooth = smoothed(series)
    return _final_stretch(smooth <= np.maximum(rise * np.minimum.accumulate(smooth), level))


def detect(
    g_steps: Sequence[int], sfd: Sequence[float], spreads: Sequence[float | None], real_spread: float
) -> Collapse:
    """SFD cannot tell a narrow generator from a poor one, so a run that never came near is judged by its spread.

    With too few checks nothing is said, nor where the answer rests on spreads that were not recorded.
    """
    if len(sfd) < WINDOW or not real_spread:
        return Collapse()
    relative, known = np.array(sfd) / real_spread, [index for index, each in enumerate(spreads) if each is not None]
    if smoothed(relative).min() <= NEAR:
        onset = lasting_rise(relative, level=COLLAPSED)
    elif len(known) < WINDOW:
        return Collapse()
    elif (spread := smoothed(np.array(spreads, float)[known]) / real_spread)[-1] >= NARROW or spread.max() >= VARIED:
        onset, g_steps = _final_stretch(spread >= NARROW), [g_steps[index] for index in known]
    else:
        return Collapse(collapsed=False, never_diverse=True) if len(known) == len(spreads) else Collapse()
    return Collapse(collapsed=onset is not None, collapse_step=onset and g_steps[onset], never_diverse=False)
