"""A part of the results, swept settings in columns, and rows from elsewhere."""

import io

import pandas as pd
import pytest
from report.reading import Report
from report.simulated import Run, edited, from_elsewhere, seeds, simulate

from bench.errors import InputError
from bench.report.render.latex import as_latex
from bench.report.render.spreadsheet import as_csv


def test_only_shows_the_rows_that_fit_any_condition_and_says_so():
    runs = [
        Run(name, seed, (9, seed), settings={"lr": lr})
        for name, lr in zip("abc", (1, 2, 2), strict=True)
        for seed in (1, 3)
    ]
    folder = simulate("r", runs, lengths=[1, 2])
    report = Report(folder, only=("variant=a", "lr=2,variant=c,seed=3"))
    assert [row[:1] + row[3:4] for row in report.rows("fid-final")] == [["a", "2.00 ± 1.41 (n=2)"], ["c", "3.00 (n=1)"]]
    assert "shows only the rows with variant=a or lr=2,variant=c,seed=3" in report.findings
    short = Report(folder, only=("epochs=1",))
    assert short.column("fid-final", "Length") == ["1 epoch"] * 3
    assert set(short.pictures["fid-by-step-mnist"].draw.points.x) == {100}
    with pytest.raises(InputError, match="they have a, b, c"):
        Report(folder, only=("variant=d",))


def test_a_part_keeps_the_whole_search_of_its_arms():
    trials = [Run("a", 99, settings={"lr": trial}, role="trial", trial=trial) for trial in range(3)]
    folder = simulate("r", trials + seeds("a", [1, 2], role="winner", trial=0))
    assert "a (3 trials each)" in Report(folder, only=("seed=0",)).findings


def test_swept_settings_get_columns_of_their_own():
    arms = {"a (lr=0.001, betas=[0, 0.9])": 0.001, "a (lr=5e-05, betas=[0.5, 0.9])": 5e-5, "b (x)": 0.1}
    folder = simulate("r", [Run(arm, dataset="d (size=16)", settings={"lr": lr}) for arm, lr in arms.items()])
    labels = {arm: arm if arm == "b (x)" else "a" for arm in arms}
    table = Report(edited(folder, variant=labels, dataset="d")).tables["standings-fid-d-size-16"]
    assert table.spread.header[:4] == ["Variant", "lr", "betas", "Batch"]
    assert [[cell.text for cell in row[:3]] for row in table.spread.cells] == [
        ["a", "0.001", "[0, 0.9]"],
        ["a", "5e-05", "[0.5, 0.9]"],
        ["b (x)", "0.1", "–"],
    ]
    assert [row[1].order for row in table.spread.cells] == list(arms.values())
    assert "Variant & lr & betas & Batch" in as_latex(table)
    rows = pd.read_csv(io.BytesIO(as_csv(table)))
    assert rows.Variant.tolist() == list(arms)
    assert rows[["variant", "lr", "dataset", "size"]].to_numpy().tolist()[1] == ["a", 5e-5, "d", 16]


def test_a_row_from_elsewhere_stands_in_the_tables_and_wins_nothing():
    folder = simulate("r", [*seeds("a", range(10, 15)), *seeds("b", range(20, 25)), Run("theirs", scores=(1,))])
    from_elsewhere(folder, "theirs")
    report = Report(edited(folder, "scores", fake_samples={"a": 1000, "b": 1000, "theirs": 300}))
    assert report.rows("fid-final")[-1] == ["theirs", "–", "–", "1.00", "–"]
    assert report.rows("scores-mnist")[-1] == ["theirs", "–", "–", "–", "1.00"]
    assert "only 300 samples" in report.tables["fid-final"].notes["theirs"]
    assert report.bold == {"a"}
    assert "in no test: theirs has 1.00 in FID" in report.findings
