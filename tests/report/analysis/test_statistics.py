import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bench.report.analysis.seeds import Seeds
from bench.report.analysis.statistics import expected_best, judge, margin, p_ahead, pareto_front, seeds_needed

TIED = st.lists(st.sampled_from([0.0, 1.0, 2.0, 3.0, math.inf]), min_size=1, max_size=4).map(np.array)
NOISE = {
    "normal": lambda random, shape: random.normal(30, 2, shape),
    "collapsing": lambda random, shape: random.normal(30, 2, shape) + 200 * (random.random(shape) < 0.4),
    "diverging": lambda random, shape: np.where(random.random(shape) < 0.3, np.inf, random.lognormal(3, 1, shape)),
}


def arms(*scores):
    return {name: np.array(each, float) for name, each in zip("abcdefgh", scores, strict=False)}


def test_the_interval_is_students():
    low, high = stats.ttest_1samp([3, 4, 8], 0).confidence_interval()
    assert margin([3, 4, 8]) == pytest.approx((high - low) / 2)


@given(st.permutations(range(9)), st.integers(1, 8))
def test_without_ties_p_is_the_share_of_relabellings_that_look_as_good(values, count):
    sums = [sum(chosen) for chosen in itertools.combinations(values, count)]
    share = np.mean(np.array(sums) <= sum(values[:count]))
    assert p_ahead(np.array(values[:count]), np.array(values[count:])) == pytest.approx(min(1, 2 * share))


@given(TIED, TIED)
def test_ties_never_make_a_claim_look_better_than_relabelling_says(ours, theirs):
    ranks = stats.rankdata(np.concatenate([ours, theirs]))
    sums = np.array([sum(chosen) for chosen in itertools.combinations(ranks, len(ours))])
    assert p_ahead(ours, theirs) >= min(1, 2 * np.mean(sums <= ranks[: len(ours)].sum())) - 1e-12


def test_many_seeds_are_tested_too():
    ours, theirs = np.random.default_rng(0).normal([[0], [0.4]], size=(2, 120))
    assert p_ahead(ours, theirs) == pytest.approx(stats.mannwhitneyu(ours, theirs).pvalue)


def test_three_seeds_never_win_and_four_can():
    (three,), (four,) = judge([arms([1, 2, 3], [7, 8, 9])]), judge([arms([6, 7, 8, 9], [1, 2, 3, 4])])
    assert (three.leader, three.winner, three.lead.adjusted) == ("a", None, None)
    assert (four.winner, four.lead.adjusted) == ("b", pytest.approx(2 / 70))
    assert [seeds_needed(contests) for contests in (1, 2, 6, 7, 23, 24)] == [4, 5, 5, 6, 6, 7]


def test_a_lone_survivor_ranks_behind_and_a_winner_must_beat_every_rival():
    lucky, steady, close = [1, *[math.inf] * 4], [20, 21, 22, 23, 24], [20.5, 21.5, 22.5, 23.5, 24.5]
    (verdict,) = judge([arms(lucky, steady, close, [90] * 5)])
    assert (list(verdict.places), verdict.winner) == (["b", "c", "d", "a"], None)
    assert verdict.is_ahead("b", "d")
    assert not verdict.is_ahead("b", "c")
    assert not verdict.is_ahead("d", "b")


def test_each_further_contest_raises_the_bar():
    sweep, draw = arms([1, 2, 3, 4], [5, 6, 7, 8]), arms([1, 3, 5, 7], [2, 4, 6, 8])
    first, _ = judge([sweep, draw])
    assert (first.winner, first.lead.adjusted) == (None, pytest.approx(4 / 70))
    assert first.pairs["a", "b"].adjusted == pytest.approx(4 / 70)
    assert judge([sweep, arms([1], [2])])[0].winner == "a"


@pytest.mark.parametrize(
    ("noise", "contests", "variants", "seeds", "far_behind"),
    [
        ("normal", 1, 2, 4, 0),
        ("normal", 1, 2, 10, 0),
        ("normal", 1, 8, 5, 0),
        ("normal", 4, 4, 8, 2),
        ("collapsing", 6, 2, 5, 0),
        ("diverging", 4, 3, 10, 0),
    ],
)
def test_false_winners_are_rare_without_a_true_difference(noise, contests, variants, seeds, far_behind):
    """`far_behind` variants are truly worse, which must not make a winner of one of those that are equal."""
    scores = NOISE[noise](np.random.default_rng(0), (1000, contests, variants, seeds))
    scores[:, :, :far_behind] += 1000
    rate = np.mean([any(each.winner for each in judge([arms(*held) for held in report])) for report in scores])
    print(f"\n{noise}, {contests} contests, {variants} variants, {seeds} seeds: {rate:.1%}")
    assert rate <= 0.05


def test_a_true_winner_is_found():
    scores = NOISE["normal"](np.random.default_rng(0), (100, 8, 5))
    scores[:, 0] -= 10
    assert np.mean([judge([arms(*held)])[0].winner == "a" for held in scores]) >= 0.9


@given(st.lists(st.floats(0, 500), min_size=1, max_size=4))
def test_the_expected_best_is_the_mean_over_all_draws(scores):
    draws = [itertools.product(scores, repeat=budget + 1) for budget in range(len(scores))]
    assert expected_best(scores) == pytest.approx([np.mean(list(map(min, each))) for each in draws])


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=12))
def test_the_front_is_what_nothing_dominates(points):
    free = {a for a in points if not any(b != a and b[0] <= a[0] and b[1] <= a[1] for b in points)}
    assert [points[index] for index in pareto_front(*np.array(points).T)] == sorted(free)


def test_the_median_counts_diverged_seeds_as_the_worst():
    assert Seeds((1, 2, 3), diverged=2).median() == 3
    assert Seeds((1, 2, 3), diverged=2).median(sign=-1) == 1
    assert Seeds((1, 2), diverged=2).median() is None
