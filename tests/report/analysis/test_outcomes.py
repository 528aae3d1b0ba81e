import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.report.analysis.outcomes import Rivals, decide
from bench.report.analysis.readings import interpolate, read_at
from bench.report.analysis.score_curves import ScoreCurve
from bench.report.analysis.seeds import Seeds
from bench.report.analysis.work import Work

SEEDS = 10
POSITIVE = st.floats(0.1, 1e4)


def curve(images, values, updates=None, diverged_at=np.inf):
    """Time goes with the generator updates."""
    images = np.array(images, float)
    updates = images if updates is None else updates
    spent = {Work.IMAGES: images, Work.UPDATES: updates, Work.TIME: updates / 10}
    return ScoreCurve(images, spent, np.array(values, float), diverged_at)


@given(POSITIVE, st.floats(-2, 2), st.floats(1, 4))
def test_interpolation_follows_a_power_law_exactly(scale, power, x):
    assert interpolate(x, (1, 4), (scale, scale * 4**power)) == pytest.approx(scale * x**power)


def test_a_score_that_can_be_zero_is_interpolated_on_a_line():
    assert interpolate(2, (1, 5), (0, 8)) == 2


def test_a_reading_needs_an_outcome_of_every_seed():
    whole, lost = curve([100, 400], [8, 2]), curve([100], [6], diverged_at=300)
    assert [read_at([whole], Work.IMAGES, amount) for amount in (97, 409)] == [None, None]
    assert read_at([whole, lost], Work.IMAGES, 99).seeds == Seeds((8, 6))
    between = read_at([whole, lost], Work.IMAGES, 200)
    assert (between.seeds, between.interpolated) == (Seeds((4,), diverged=1), True)
    assert [between.losses(1, worst).tolist() for worst in (True, False)] == [[8, np.inf], [2, np.inf]]


def contest(random, evaluations, noise, follows):
    """Copies of one variant that differ in `d_steps`, in a grid by epochs. The score follows one kind of work alone."""
    images, curves = np.linspace(0, 10_000, evaluations + 1)[1:], {}
    for name, ratio in enumerate([1, 5]):
        truth = 1000 * (images / ratio if follows is Work.UPDATES else images) ** -0.5
        noisy = truth * random.lognormal(0, noise, (SEEDS, 1)) * random.lognormal(0, noise, (SEEDS, evaluations))
        curves[str(name)] = [curve(images, values, images / ratio) for values in noisy]
    arms = {name: Seeds(tuple(each.values[-1] for each in own)) for name, own in curves.items()}
    ends = {work: [own[0].spent[work][-1] for own in curves.values()] for work in Work}
    return Rivals(1, Work.IMAGES, arms, ends, dict.fromkeys(Work, curves))


@pytest.mark.parametrize(
    ("follows", "evaluations", "noise"),
    [
        (Work.IMAGES, 10, 0.1),
        (Work.UPDATES, 10, 0.1),
        (Work.UPDATES, 7, 0.001),
    ],
)
def test_false_winners_are_rare_with_the_further_budgets_counted(follows, evaluations, noise):
    """Where the score follows the images, every winner descends from a false one. Where it follows the updates, the
    winner at equal images is true, and any at equal updates or time is false. Seven evaluations need interpolation.
    """
    random = np.random.default_rng(0)
    outcomes = [decide([contest(random, evaluations, noise, follows)])[0] for _ in range(1000)]
    own = np.array([bool(outcome.verdict.winner) for outcome in outcomes])
    further = np.array([any(check.verdict.winner for check in outcome.checks) for outcome in outcomes])
    rate = (own | further if follows is Work.IMAGES else further).mean()
    print(f"\nfollows {follows.title}, {evaluations} evaluations, noise {noise}: {rate:.1%}")
    assert rate <= 0.05
    assert follows is Work.IMAGES or own.mean() > 0.95
