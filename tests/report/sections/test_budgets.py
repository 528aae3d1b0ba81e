from math import nan

import pytest
from report.reading import Report
from report.simulated import Run, seeds, simulate

RACE = [
    Run("quick", 0, (90, 60, 50), pace=10),
    Run("quick", 1, (80, 70, 54), pace=11),
    Run("slow", 0, (40, 20, 10), pace=30),
    Run("slow", 1, (44, 30, nan), pace=40),
    Run("slow", 2, (1, 1, 1), error="killed"),
]


def trials(variant, scores, **keys):
    return [
        Run(variant, 99, (score,), settings={"lr": 0.1 * (trial + 1)}, role="trial", trial=trial, **keys)
        for trial, score in enumerate(scores)
    ]


def winners(variant, trial, scores, **keys):
    return seeds(variant, scores, settings={"lr": 0.1 * (trial + 1)}, role="winner", trial=trial, **keys)


def test_equal_time_is_interpolated_and_never_carries_a_score_beyond_its_evaluation():
    quick, slow = Report(simulate("r", RACE), seconds=(21, 35 * 2**0.5, 100)).rows("equal-time-fid-mnist")
    assert quick[2:] == ["65.0 ± 7.1 (n=2)", "ended", "ended", "31.5"]
    # Halfway on logarithmic axes: the geometric means of 40 and 20, and of 44 and 30.
    assert slow[2] == "–"
    assert slow[3] == "≈ 32.3 ± 5.7 (n=2, 1 failed)"
    assert slow[4] == "ended"


def test_seeds_that_never_reach_the_target_are_the_slowest():
    assert Report(simulate("r", RACE), target=50).rows("time-to-target-fid-mnist") == [
        ["quick", "32", "not reached", "1 of 2"],
        ["slow", "32", "at most 35.0", "2 of 2, 1 failed"],
    ]


def test_an_arm_is_first_to_a_target_only_if_the_others_are_known_to_be_later():
    folder = simulate("r", [Run("a", 0, (90, 50, 40)), Run("b", 0, (45, 30), pace=25)])
    unknown, known = Report(folder, target=50), Report(folder, target=40)
    assert unknown.column("time-to-target-fid-mnist", "Median seconds") == ["10.0 to 20.0", "at most 25.0"]
    assert "first to reach" not in unknown.findings + known.findings
    assert "the first to reach FID 30 is b at batch 32, within 50.0 s" in Report(folder, target=30).findings
    folder = simulate("s", [Run("a", 0, (90, 50)), Run("b", 0, (60, 30), pace=25)])
    assert "the first to reach FID 50 is a at batch 32, within 20.0 s" in Report(folder, target=50).findings


def test_noise_around_the_target_makes_nobody_the_first():
    runs = [Run("a", seed, (90, score)) for seed, score in enumerate([49, 49, 60])]
    runs += [Run("b", seed, (90, score)) for seed, score in enumerate([20, 51, 51])]
    assert "first to reach" not in Report(simulate("r", runs), target=50).findings


def test_one_evaluation_gives_no_time_to_a_target_and_the_default_target_is_reached():
    once = Report(simulate("once", [Run("a"), Run("b", pace=20)]))
    assert not [name for name in once.tables if name.startswith(("time-to", "equal-time"))]
    assert "first to" not in once.findings.lower()
    report = Report(simulate("r", [Run("a", seed, (90, score)) for seed, score in enumerate([10, 20, 30, 40])]))
    assert report.rows("time-to-target-fid-mnist") == [["a", "32", "10.0 to 20.0", "3 of 4"]]


def test_the_best_score_at_a_time_is_the_one_in_the_table():
    report = Report(simulate("r", [Run("a", 0, (90, 50)), Run("a", 0, (70, 60), batch_size=64)]))
    assert report.rows("equal-time-fid-mnist")[1][2:4] == ["70.0 (n=1)", "60.0 (n=1)"]
    assert "FID is 70.0 at 10 s (a at batch 64) and 50.0 at 20 s (a at batch 32)" in report.findings


def test_a_curve_is_the_median_and_ends_when_half_the_seeds_have_diverged():
    points = Report(simulate("r", RACE)).pictures["fid-by-time-mnist"].draw.points
    assert points.query("variant_arm == 'slow'")[["x", "y"]].to_numpy().tolist() == [[35, 42], [70, 25]]


def test_trials_enter_nothing_but_the_tuning_parts():
    fresh = winners("a", 1, [30, 32]) + seeds("b", [60])
    report = Report(simulate("tuned", trials("a", [40, 7, nan, 20]) + fresh, history_rows=2))
    alone = Report(simulate("alone", fresh, history_rows=2))
    assert report.tables.keys() - alone.tables.keys() == {"tuning-mnist"}
    assert all(report.rows(name) == alone.rows(name) for name in alone.tables)
    captions = [part.caption for name, part in (report.tables | report.pictures).items() if name in alone.pictures]
    for caption in (*captions, report.tables["fid-final"].caption, report.tables["standings-fid-mnist"].caption):
        assert "a (4 trials each). The other variants were not tuned." in caption
    assert report.rows("tuning-mnist") == [
        ["a", "32", "1 epoch", "4", "1", "0", "40.0", "7.00", "31.0 ± 1.4 (n=2)", "trial 1: lr 0.2"]
    ]


def test_the_expected_best_counts_a_diverged_trial_as_the_worst_and_at_its_cost():
    pictures = Report(simulate("r", trials("a", [10, nan]) + trials("b", [50, 30], pace=1))).pictures
    by_trials, by_time = (pictures[f"tuning-by-{name}-mnist"].draw.points for name in ("trials", "time"))
    assert by_trials.y.tolist() == pytest.approx([30, 20, 40, 35])
    assert by_time.x.tolist() == pytest.approx([7.5, 15, 1, 2])


def test_a_search_that_found_nothing_is_named():
    runs = trials("a", [nan]) + trials("b", [9], error="oops") + trials("c", [9]) + winners("c", 0, [9])
    findings = Report(simulate("r", runs)).findings
    assert "1 tuning trial failed" in findings
    assert "No tuned winner has run for a on mnist at batch 32 and b on mnist at batch 32" in findings


def test_on_points_the_best_trial_has_the_highest_matched_share():
    runs = trials("a", [0.25, 0.5, nan], metric="matched") + winners("a", 1, [0.375], metric="matched")
    report = Report(simulate("r", runs))
    assert report.rows("tuning-mnist")[0][6:9] == ["0.250", "0.500", "0.375 (n=1)"]
    expected = [0.5 - 0.25 * (2 / 3) ** count for count in (1, 2, 3)]
    assert report.pictures["tuning-by-trials-mnist"].draw.points.y.tolist() == pytest.approx(expected)


def test_a_stored_search_without_matched_shares_is_shown_by_its_reverse_kl():
    runs = trials("a", [0.5, 0.25], metric="reverse_kl") + winners("a", 1, [0.375], metric="reverse_kl")
    assert Report(simulate("r", runs)).rows("tuning-mnist")[0][6:9] == ["0.500", "0.250", "0.375 (n=1)"]


def test_winners_may_differ_by_batch_size_but_two_searches_are_never_pooled():
    search = trials("a", [9, 8]) + trials("a", [8, 9], batch_size=64)
    report = Report(simulate("one", search + winners("a", 1, [30]) + winners("a", 0, [40], batch_size=64)))
    assert report.column("fid-final", "Variant") == ["a", "a"]
    assert [row[:2] for row in report.rows("settings-mnist")] == [["a, batch 32", "0.2"], ["a, batch 64", "0.1"]]
    simulate("two", trials("a", [8, 9]) + winners("a", 0, [20]))
    assert Report("one", "two").column("fid-final", "Variant") == ["a [one]", "a [two]", "a [one]"]
