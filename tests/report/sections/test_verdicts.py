import json

import pytest
from report.reading import Report
from report.simulated import Run, edited, seeds, simulate

from bench.report.render.canvas import Canvas, palette
from bench.report.render.document import Findings
from bench.report.render.fonts import fonts_for
from bench.report.render.latex import as_latex
from bench.report.render.markdown import markdown, terminal
from bench.report.render.spreadsheet import as_csv

LOW, HIGH = [10, 11, 12, 13, 14], [20, 21, 22, 23, 24]


def learning(variant, curve, **keys):
    return [Run(variant, seed, tuple(score + seed for score in curve), **keys) for seed in range(5)]


def copies(five=(200, 150, 100, 80, 60)):
    return learning("one", (100, 70, 50, 40, 30)) + learning("five", five, settings={"d_steps": 5}, pace=5)


def test_copies_that_differ_in_d_steps_get_no_finding_without_its_budget():
    report = Report(simulate("r", copies()))
    first = next(part for part in report.parts if isinstance(part, Findings))
    assert first.topic == "The leader depends on the budget"
    assert first.items[0].text == (
        "On mnist at batch 32, by FID: one wins at equal real images; five wins at equal generator updates; "
        "one ranks first at equal training time."
    )
    finding = report.items[1]
    assert finding.title == "one wins at equal real images, but five wins at equal generator updates"
    assert finding.text.startswith("At equal real images (16,000), after 5 epochs at batch 32: one wins")
    assert finding.notes[0].startswith("At equal generator updates (100), the leader changes: five wins, with 62.0")
    assert finding.notes[2:] == [
        "Not equal in generator updates: one has 500 against 100 (five).",
        "Not equal in settings: one has d_steps 1 against 5 (five).",
    ]
    for text in (text for item in report.items for text in item.texts):
        assert "equal " in text or not any(word in text for word in ("wins", "ranks first", "ahead"))
    for name in ("fid-final", "fid-best", "standings-fid-mnist", "pairs-fid-mnist"):
        assert "at equal real images. The leader depends on the budget" in report.tables[name].caption
    assert report.rows("budgets-fid-mnist")[0][3:] == [
        *("16,000", "32.0 ± 1.6 (n=5)", "100", "102.0 ± 1.6 (n=5)", "25.0", "≈ 60.2 ± 1.6 (n=5)")
    ]


def test_a_leader_that_holds_under_every_budget_is_not_said_to_change():
    report = Report(simulate("r", copies((500, 400, 300, 250, 200))))
    assert "depends on the budget" not in report.findings
    assert "At equal generator updates (100), one wins" in report.findings
    assert "At equal training time (25 s), one wins" in report.findings


def test_a_check_that_the_results_do_not_allow_says_why():
    runs = learning("one", (100, 70)) + learning("five", (200, 150), settings={"d_steps": 5}, device="gpu")
    report = Report(simulate("r", runs))
    finding, findings = report.items[0], report.findings
    assert finding.title == "one wins at equal real images, where it had 5 times the generator updates of a rival"
    assert finding.gist.startswith("Not checked at equal generator updates and training time.")
    assert "not checked at equal generator updates or training time" in report.tables["fid-final"].caption
    assert "evaluate: {equal_budgets: true}" in findings
    assert "Not checked at equal generator updates (40): one had no evaluation by then" in findings
    assert "Not checked at equal training time: the runs were not all timed, or not under the same" in findings


@pytest.mark.parametrize(
    ("column", "opening"),
    [("images", "At equal real images (6,400)"), ("seconds", "At equal training time (20 s)")],
)
def test_a_length_in_images_or_seconds_is_the_budget(column, opening):
    folder = simulate("r", learning("a", (9, 1)) + learning("b", (30, 20)))
    (finding, *_) = Report(edited(folder, **{column: 6400 if column == "images" else 20})).items
    assert finding.text.startswith(opening)
    assert f"after {'6,400' if column == 'images' else 20} {column} at batch 32: a wins" in finding.text


def test_in_a_grid_by_seconds_a_curve_joins_evaluations_at_different_updates():
    folder = edited(simulate("r", [Run("a", 0, (8, 4)), Run("a", 1, (6, 2))]), seconds=20, d_steps=[200, 220])
    edited(folder, "scores", d_steps=[100, 200, 110, 220])
    assert Report(folder).pictures["fid-by-time-mnist"].draw.points.y.tolist() == [7, 3]


def test_every_other_inequality_stands_beside_the_verdict():
    ours, theirs = ({"d_norm": norm, "latent": size, "gamma": size} for norm, size in (("none", 2), ("batch", 64)))
    runs = seeds("a", LOW, settings=ours, role="winner", trial=0) + seeds("b", HIGH, settings=theirs | {"clip": 1})
    runs += [Run("a", 99, settings=ours | {"lr": trial}, role="trial", trial=trial) for trial in range(3)]
    (finding, *_) = Report(edited(simulate("r", runs), g_parameters={"a": 8000, "b": 1000})).items
    assert finding.notes == [
        "Not equal in generator parameters: a has 8,000 against 1,000 (b).",
        "Not equal in tuning trials: a has 3 against 0 (b).",
        "Not equal in discriminator norm: a has none against batch (b).",
        "Not equal in noise size: a has 2 against 64 (b).",
        "Not equal in settings: a has gamma 2 against 64 (b).",
    ]


def test_arms_with_equal_code_and_settings_are_not_rivals():
    folder = simulate("r", seeds("dcgan", LOW) + seeds("nsgan", LOW) + seeds("other", HIGH))
    assert not Report(folder).bold
    report = Report(edited(folder, objective={"dcgan": "nsgan", "nsgan": "nsgan", "other": "other"}))
    assert report.bold == {"nsgan"}
    assert "dcgan has the code and the settings of nsgan, so it is not counted as a rival" in report.findings
    assert report.column("standings-fid-mnist", "Variant") == ["nsgan", "other"]
    assert report.tables["fid-final"].notes == {"dcgan": "the same code and settings as nsgan."}


def test_a_departure_from_the_paper_shows_wherever_the_row_does():
    departures = {"a": json.dumps(["gamma 1 (paper: 0.5)", "50% less"]), "b": "[]"}
    report = Report(edited(simulate("r", learning("a", (9, 1)) + learning("b", (30, 20))), departures=departures))
    assert "a differs from the published method: gamma 1 (paper: 0.5); 50% less." in report.findings
    tables = [table for table in report.tables.values() if table.header[0] == "Variant"]
    assert {tuple(table.notes) for table in tables} == {("a",)}
    table = report.tables["fid-final"]
    for text in (markdown([table]), terminal(table), as_latex(table), as_csv(table).decode()):
        assert "differs from the published method: gamma 1 (paper: 0.5)" in text


def test_beating_a_run_that_hardly_learnt_is_no_finding():
    beside = {"untrained": 100, "floor": 4}
    good, stuck = seeds("a", LOW, **beside), seeds("stuck", [75, 77, 90, 95, 120], **beside)
    report = Report(simulate("two", good + stuck))
    assert not report.bold
    assert "says nothing about the methods, since its rival has hardly moved" in report.findings
    assert "4 runs hardly moved from the untrained score: stuck (4)" in report.findings
    assert report.column("pairs-fid-mnist", "Verdict") == ["no finding: one hardly learnt"]
    assert "hardly moved" in report.tables["fid-final"].notes["stuck"]
    report = Report(simulate("three", good + stuck + seeds("b", HIGH, **beside)))
    assert report.bold == {"a"}
    assert report.column("standings-fid-mnist", "Ahead of") == ["2", "none", "none"]


def test_results_without_untrained_scores_say_so():
    assert "have no untrained score" in Report(simulate("r", seeds("a", LOW))).findings


def test_the_interval_of_a_share_stays_between_0_and_1():
    report = Report(simulate("r", seeds("a", [0.01, 0.9], metric="hellinger")))
    assert report.column("standings-hellinger-mnist", "95% interval") == ["0.000 to 1.000"]


def test_the_figure_of_seeds_shows_the_numbers_of_the_table_of_budgets():
    report = Report(simulate("r", copies()))
    dots = report.pictures["fid-by-seed-mnist-batch-32"].draw
    axes = dots(Canvas(dict(zip(dots.variants, palette(2), strict=True)), fonts_for([]))).axes
    assert [" ".join(ax.get_title().split()) for ax in axes] == [
        "At 16,000 real images: one wins",
        "At 100 generator updates: five wins",
        "At 25 s of training",
    ]
    for row in report.tables["budgets-fid-mnist"].cells:
        drawn = [line.get_xdata().mean() for ax in axes for line in ax.lines if line.get_gid() == row[0].text]
        assert drawn == pytest.approx([cell.order for cell in row[4::2]])
