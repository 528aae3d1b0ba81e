import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from support import clothes

import bench
from bench.metrics.collapse import detect
from bench.store import diversity
from bench.store.record import Collapse

LEARNING = [1.4, 1.0, 0.7, 0.4, 0.3]


def verdict(series, spreads=0.1):
    return detect(range(0, 100 * len(series), 100), 0.5 * np.array(series), 0.5 * np.resize(spreads, len(series)), 0.5)


@given(st.integers(5, 40), st.integers(3, 40), st.floats(0.5, 1.5), st.integers(0, 1000))
def test_a_lasting_jump_is_found_at_its_onset(healthy, collapsed, level, seed):
    series = np.array(LEARNING + [0.2] * healthy + [level] * collapsed)
    series *= np.random.default_rng(seed).uniform(0.9, 1.1, len(series))
    assert verdict(series) == Collapse(collapsed=True, collapse_step=100 * (5 + healthy), never_diverse=False)


@pytest.mark.parametrize(
    "rest", [[0.2] * 20, [0.2] * 9 + [1] * 2, [0.2] * 5 + [1] * 9 + [0.2] * 5, [0.1] * 5 + [0.2] * 9]
)
def test_a_spike_a_recovery_and_a_rise_near_the_floor_are_no_collapse(rest):
    assert verdict(LEARNING + rest) == Collapse(collapsed=False, never_diverse=False)


def test_a_run_that_never_became_diverse_and_one_too_short_to_judge():
    assert verdict([1.4] + [1.0] * 9) == Collapse(collapsed=False, never_diverse=True)
    assert verdict(LEARNING[:4]) == Collapse()


def test_a_run_that_stays_far_from_the_data_is_judged_by_its_own_spread():
    assert verdict([0.8] * 12, spreads=0.9) == Collapse(collapsed=False, never_diverse=False)
    assert verdict([0.8] * 12, spreads=[0.6] * 6 + [0.4] * 6) == Collapse(collapsed=False, never_diverse=False)
    narrowing = verdict([0.8] * 7 + [1.0] * 5, spreads=[0.9] * 7 + [0.1] * 5)
    assert narrowing == Collapse(collapsed=True, collapse_step=700, never_diverse=False)


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        ({"collapsed": True, "class_coverage": 1.0}, "collapsed"),
        ({"collapsed": False, "never_diverse": np.True_, "class_coverage": 0.1}, "never diverse"),
        ({"collapsed": False, "never_diverse": False, "class_coverage": 0.9}, "lacks classes"),
        ({"collapsed": None, "class_coverage": 0.9}, "lacks classes"),
        ({"collapsed": False, "modes_missing": 1}, "lacks modes"),
        ({"collapsed": False, "spacing": 0.1}, "lacks variety"),
        ({"collapsed": False, "class_coverage": 1.0, "spacing": 0.1}, "lacks variety"),
        ({"collapsed": False, "spacing": 0.9}, "classes not checked"),
        ({"collapsed": pd.NA, "modes_missing": 0}, "no collapse"),
        ({"collapsed": False, "class_coverage": 1.0}, "no collapse"),
        ({"collapsed": False, "class_coverage": np.nan}, "classes not checked"),
        ({"class_coverage": 1.0}, "too short to tell"),
        ({}, None),
    ],
)
def test_a_run_that_lacks_classes_or_modes_never_reads_no_collapse(row, expected):
    stored = row | diversity.diversity_columns(row)
    assert diversity.verdict(row) == diversity.verdict(stored) == stored["diversity"] == expected
    assert not str(expected).startswith("lacks") or stored["collapsed"] is None


def spacing(real, fake):
    return bench.score(real, fake, metrics=["spacing"])["spacing"]


def test_spacing_is_the_ratio_of_scipys_median_distances_to_the_nearest_other_image():
    real, fake = np.random.default_rng(0).integers([[[[[256]]]], [[[[64]]]]], size=(2, 50, 1, 16, 16), dtype="u1")
    gaps = [np.median(np.sort(cdist(*[side.reshape(50, -1)] * 2))[:, 1]) for side in (fake, real)]
    assert spacing(real, fake) == pytest.approx(gaps[0] / gaps[1], rel=1e-4)


def test_spacing_sees_few_images_that_pixel_moments_take_for_variety_and_ignores_duplicates_in_the_data():
    images = clothes()[0]
    few = (images[300:310].repeat(30, 0) + np.random.default_rng(0).normal(0, 10, images[:300].shape)).clip(0, 255)
    assert few.std(0).mean() > 0.8 * images[:300].std(0).mean()
    assert spacing(images[:300], few.astype("u1")) < diversity.CROWDED
    assert spacing(images[:300].repeat(3, 0), images[300:900]) == pytest.approx(1, abs=0.1)
