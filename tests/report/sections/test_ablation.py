from math import nan

import pytest
from report.reading import Report
from report.simulated import Run, edited, from_elsewhere, seeds, simulate
from scipy import stats

from bench.report.render.latex import as_latex
from bench.report.render.spreadsheet import as_csv

BASE, BETTER, WORSE, SAME = [20, 21, 22, 23, 24], [10, 12, 13, 14, 17], [30, 31, 32, 33, 34], [19, 21.5, 22.5, 23.5, 25]


def lecam(weight):
    return {"addons": ["lecam"], "lecam.weight": weight, "lecam.decay": 0.99}


def ablation(arms):
    """Each arm is named BASE+ANYTHING, and has its scores, settings and pace."""
    runs = [run for name, (scores, own, pace) in arms.items() for run in seeds(name, scores, settings=own, pace=pace)]
    bases = {name: name.partition("+")[0] for name in arms}
    baselines = {name: base for name, base in bases.items() if name != base}
    return Report(edited(simulate("r", runs), baseline=baselines, objective=bases))


def test_bases_are_rows_and_what_was_added_columns():
    report = ablation(
        {
            "a": (BASE, {}, 10),
            "a+1": (BETTER, {"addons": ["ada"]}, 12),
            "a+2": (SAME, lecam(0.1), 10),
            "a+3": (WORSE, lecam(1), 10),
            "b": (WORSE, {}, 10),
            "b+1": ([*BASE[:4], nan], {"addons": ["ada"]}, 15),
        }
    )
    table = report.tables["ablation-fid-mnist"]
    assert table.header[3:] == ["Score", "ada", "lecam (weight 0.1)", "lecam (weight 1)"]
    low, high = stats.ttest_ind(BETTER, BASE, equal_var=False).confidence_interval()
    first, second = table.cells
    assert first[4].text == f"-8.8 ({low:.1f} to {high:.1f}); time +20%"
    assert (first[4].numbers["low"], first[4].numbers["high"]) == pytest.approx((low, high))
    assert [cell.bold for cell in first[3:]] == [False, True, False, True]
    assert second[4].text.endswith("(4 of 5); time +50%")
    assert [cell.text for cell in second[5:]] == ["–", "–"]
    assert r"\textbf{$-$8.8 ($-$" in as_latex(table)
    assert b'"ada adjusted p","ada added time","ada significant"' in as_csv(table)


def test_only_the_comparisons_with_the_baseline_are_tested_so_five_seeds_show_an_effect():
    arms = {f"a+{index}": (SAME, lecam(index), 10) for index in range(5)}
    report = ablation({"a": (BASE, {}, 10), "a+ada": (BETTER, {"addons": ["ada"]}, 10), **arms})
    assert "pairs-fid-mnist" not in report.tables
    assert "wins" not in report.findings
    assert "after 1 epoch at batch 32: a+ada is ahead, with FID 13.2" in report.findings
    assert f"(adjusted p = {6 * 2 / 252:.2g})" in report.findings
    assert "a+ada against its baseline a, at equal real images (3,200)" in report.findings
    assert report.findings.count("no effect is shown") == 5
    assert report.items[0].title == "a+ada is better than its baseline a at equal real images"


def test_an_addition_without_effect_is_not_announced_as_a_change_of_leader():
    runs = [Run("a", seed, (score, score)) for seed, score in enumerate(BASE)]
    runs += [Run("b", seed, (score + 0.5, score - 0.5), pace=20, settings=lecam(1)) for seed, score in enumerate(BASE)]
    report = Report(edited(simulate("r", runs), baseline={"b": "a"}))
    assert report.items[0].title.startswith("No effect is shown for b")
    assert report.items[0].gist.startswith("Another leader at equal training time")
    assert "depends on the budget" not in report.tables["ablation-fid-mnist"].caption


def test_an_add_on_that_never_acted_is_named():
    folder = simulate("r", seeds("idle", [1]) + seeds("busy", [2]) + seeds("plain", [3]), history_rows=2)
    findings = Report(edited(folder, "history", ada_p={"idle": 0.001, "busy": 0.3})).findings
    assert "1 run cannot show an effect of ADA, which hardly acted: idle (1)." in findings


def test_a_row_from_elsewhere_has_its_score_in_the_ablation_and_no_change():
    folder = simulate("r", seeds("a", BASE) + seeds("b", WORSE, settings=lecam(1)) + seeds("theirs", [1]))
    report = Report(from_elsewhere(edited(folder, baseline={"b": "a"}), "theirs"))
    assert report.rows("ablation-fid-mnist")[1] == ["theirs", "–", "–", "1.00", "–"]
    assert report.items[0].title == "b is worse than its baseline a at equal real images"
