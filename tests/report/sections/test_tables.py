import shutil
from math import nan

import numpy as np
import pytest
from report.reading import Report
from report.simulated import Run, edited, seeds, simulate
from scipy.stats import spearmanr

from bench.grid.expand import expand, load_data
from bench.grid.file import read_grid
from bench.grid.shipped import shipped_grids
from bench.report.analysis.seeds import Seeds
from bench.report.render.cells import over_seeds
from bench.report.sections.published import RECIPES
from bench.store.protocol import STANDARD_WEIGHTS, metric_title
from bench.store.record import Histogram

LOW, HIGH = [10, 11, 12, 13, 14], [20, 21, 22, 23, 24]


@pytest.mark.parametrize(
    ("given", "text"),
    [
        (Seeds((30, 32.4)), "31.2 ± 1.7 (n=2)"),
        (Seeds((31.2,), diverged=1, failed=1), "31.2 (1 of 2, 1 failed)"),
        (Seeds(diverged=1), "diverged (0 of 1)"),
        (Seeds((0.0123, 0.0125)), "0.0124 ± 0.0001 (n=2)"),
        (Seeds((2e-7,)), "2.00e-07 (n=1)"),
    ],
)
def test_a_cell_counts_the_seeds_that_were_lost(given, text):
    assert over_seeds(given).text == text


def test_only_the_standard_weights_earn_the_name_fid():
    assert metric_title("fid", "inception", STANDARD_WEIGHTS) == "FID"
    assert metric_title("fid", "inception", "12345678" * 8) == "FD (inception, other weights 12345678)"
    assert metric_title("fid", "dinov2", "1") == "FD (DINOv2, weights 1)"


def test_the_headline_averages_over_seeds_alone_and_names_what_differs():
    runs = [Run("a", 0, (5, 30)), Run("a", 1, (40, 32)), Run("a", 0, (9, 70), batch_size=64)]
    report = Report(simulate("r", [*runs, Run("b", 0, (8, 60), settings={"d_steps": 5, "clip": 1})], lengths=[1, 2]))
    assert report.rows("fid-final") == [
        ["a", "32", "2 epochs", "31.0 ± 1.4 (n=2)", "200"],
        ["b", "32", "2 epochs", "60.0 (n=1)", "40"],
        ["a", "64", "2 epochs", "70.0 (n=1)", "100"],
    ]
    assert report.column("fid-best", "mnist") == ["18.5 ± 19.1 (n=2)", "8.00 (n=1)", "9.00 (n=1)"]
    assert "1,000 generated samples against 1,000 training images" in report.tables["fid-final"].caption
    assert "Not equal between the variants: d_steps." in report.tables["fid-final"].caption
    assert report.rows("settings-mnist") == [["a", "1", "–", "1,200", "3,400"], ["b", "5", "clip 1", "1,200", "3,400"]]


def test_a_clear_winner_is_bold_and_named():
    report = Report(simulate("r", seeds("b", HIGH) + seeds("a", LOW)))
    assert report.bold == {"a"}
    assert "a wins, with FID 12.0 ± 1.6 (n=5); next is b" in report.findings
    assert report.rows("standings-fid-mnist")[0][3:] == ["1", "12.0 ± 1.6 (n=5)", "10.0 to 14.0", "12.0", "2"]
    assert report.rows("pairs-fid-mnist") == [["a", "b", "32", "1 epoch", "0.0079", "0.0079", "ahead"]]


def test_more_modes_win():
    assert Report(simulate("r", seeds("b", HIGH, metric="modes") + seeds("a", LOW, metric="modes"))).bold == {"b"}


@pytest.mark.parametrize(
    ("ours", "theirs", "sentence"),
    [
        (LOW[:3], HIGH[:3], "too few seeds to tell"),
        (LOW, [10.5, *HIGH[1:]], "The seeds do not tell it apart from b"),
        ([1, nan, nan, nan, nan], HIGH, "b ranks first"),
        (LOW, LOW, "a and b share the first place"),
    ],
)
def test_without_evidence_nothing_is_bold(ours, theirs, sentence):
    report = Report(simulate("r", seeds("a", ours) + seeds("b", theirs)))
    assert not report.bold
    assert sentence in report.findings
    assert "wins" not in report.findings


def test_contests_on_other_data_sets_count_against_a_winner():
    draw = seeds("a", LOW, dataset="other") + seeds("b", [10.5, 11.5, 12.5, 13.5], dataset="other")
    report = Report(simulate("r", seeds("a", LOW[:4]) + seeds("b", HIGH[:4]) + draw))
    assert not report.bold
    assert "With 2 comparisons in the report, such a lead could be chance; with 5 seeds" in report.findings


def test_lost_runs_are_counted_everywhere():
    runs = [*seeds("a", [10, nan]), Run("a", 2, error="oops"), Run("b", error="x" * 500), Run("c", waiting=True)]
    report = Report(simulate("r", runs))
    assert report.column("fid-final", "mnist") == ["10.0 (1 of 2, 1 failed)", "– (1 failed)"]
    assert report.column("trouble", "What happened")[:2] == ["diverged: g_loss became NaN", "failed: oops"]
    assert report.rows("time-mnist") == [["a", "32", "10.0 (1 of 2, 1 failed)"]]
    for sentence in ("every run failed: b", "2 runs failed", "1 run diverged", "1 result to come"):
        assert sentence in report.findings


@pytest.mark.parametrize("other", [{"samples": 50}, {"weights": "f" * 64}])
def test_protocols_are_never_pooled_or_ranked_together(other):
    report = Report(
        simulate("one", seeds("a", LOW)), simulate("two", [*seeds("b", HIGH, **other), Run("a", 9, **other)])
    )
    assert report.column("fid-final", "mnist") == ["12.0 ± 1.6 (n=5)"]
    assert report.column("fid-final-2", "mnist") == ["50.0 (n=1)", "22.0 ± 1.6 (n=5)"]
    assert not report.bold


def test_lengths_are_never_ranked_together():
    longer = [Run("b", seed, (99, score)) for seed, score in enumerate(LOW)]
    report = Report(simulate("one", seeds("a", HIGH)), simulate("two", longer))
    assert not report.bold
    assert report.findings.count("and no rival") == 2


def test_a_run_in_two_folders_is_one_seed_and_namesakes_are_told_apart():
    shutil.copytree(simulate("first", [Run("a")]), "copy")
    assert Report("first", "copy").column("fid-final", "mnist") == ["50.0 (n=1)"]
    simulate("faster", [Run("a", settings={"lr": 1})])
    assert Report("first", "faster").column("fid-final", "Variant") == ["a [first]", "a [faster]"]
    simulate("newer", [Run("a", training_version=2)])
    assert Report("first", "newer").column("fid-final", "Variant") == ["a [first]", "a [newer]"]
    simulate("cropped", [Run("a", data="cropped")])
    assert Report("first", "cropped").tables["fid-final"].header[3:5] == ["mnist [first]", "mnist [cropped]"]


def test_a_run_that_was_timed_twice_is_one_seed_with_two_times():
    folders = simulate("cpu", [Run("a")]), simulate("gpu", [Run("a", pace=2, device="gpu", contended=True)])
    report = Report(*folders, target=50)
    assert report.column("fid-final", "mnist") == ["50.0 (n=1)"]
    assert [report.rows(name) for name in ("time-mnist", "time-mnist-2", "throughput-mnist")] == [
        [["a", "32", "10.0 (n=1)"]],
        [["a", "32", "2.00 (n=1) †"]],
        [["a", "32", "320.0 (n=1)"]],
    ]
    assert "Timed on gpu" in report.tables["time-to-target-fid-mnist-2"].caption
    assert report.column("time-to-target-fid-mnist-2", "Median seconds") == ["at most 2.00 †"]


def test_ranks_across_data_sets_leave_out_a_variant_that_one_lacks():
    scores = {"x": {"a": 1, "b": 2, "c": 3, "d": 0}, "y": {"a": nan, "b": 5, "c": 6}}
    runs = [Run(name, 0, (score,), dataset=data) for data, own in scores.items() for name, score in own.items()]
    report = Report(simulate("r", runs))
    assert [row[:1] + row[3:] for row in report.rows("ranks-fid")] == [
        ["b", "2", "1", "1.50"],
        ["a", "1", "3", "2.00"],
        ["c", "3", "2", "2.50"],
    ]
    assert "lacks them: d." in report.tables["ranks-fid"].caption


def test_runs_that_never_collapse_are_split_at_the_median_of_those_that_did():
    runs = [Run("a", seed, collapse_step=step) for seed, step in enumerate([20, 40, 90, None])]
    folder = simulate("r", [*runs, Run("b"), Run("b", batch_size=64)], history_rows=10)
    report = Report(edited(folder, "results", class_coverage=[1, 1, 1, 1, 0.3, nan]))
    assert "1 run missed some classes of the data: b (1)" in report.findings
    columns = [
        report.column("collapse-mnist", title) for title in ("Outcome", "Median split", "SFD before", "SFD after")
    ]
    assert list(zip(*columns, strict=True)) == [
        ("collapsed", "40", "0.200 ± 0.000", "0.600 ± 0.000"),
        ("no collapse", "40", "0.200", "0.200"),
        ("lacks classes", "40", "0.200", "0.200"),
        ("classes not checked", "–", "0.200", "–"),
    ]


def test_published_figures_stand_alone_and_only_for_their_data_sets():
    report = Report(simulate("r", [Run("a", dataset="celeba")]))
    assert report.tables["published"].caption.startswith("Published FID, not measured here")
    assert report.rows("published")[-1] == ["SFGAN", "Kim et al. 2020", "38.1 ± 0.8"]
    assert report.column("fid-final", "Variant") == ["a"]
    assert "published" not in Report(simulate("other", [Run("a", dataset="scans")])).tables


def test_published_counts_of_modes_are_given_for_the_mixture_that_ran():
    report = Report(simulate("r", [Run("a", dataset="grid25", metric="modes")]))
    assert report.rows("published-modes")[-1] == ["PacGAN2", "Lin et al. 2018", "23.8", "0.913"]
    assert "published" not in report.tables


@pytest.mark.parametrize("metric", ["matched", "modes"])
def test_a_mixture_without_its_distance_gets_no_ranking(metric):
    runs = [
        Run(name, seed, (score / 100, score / 50), dataset="ring8", metric=metric, settings={"latent": size})
        for name, scores, size in (("a", LOW, 64), ("b", HIGH, 2))
        for seed, score in enumerate(scores)
    ]
    report = Report(simulate("r", runs))
    assert not report.bold
    assert report.items[0].title == "These results cannot rank the variants"
    assert "variants: noise size" in report.findings
    assert not any(word in report.findings for word in ("wins", "ranks first", "best", "first to"))
    assert {name for name in report.tables | report.pictures if metric in name} - {"published-modes"} == {
        f"{metric}-final",
        f"{metric}-by-step-ring8",
    }


def test_a_data_set_without_fid_is_judged_by_what_it_has():
    assert Report(simulate("r", [Run("a", metric="sfd")])).tables["sfd-final"].main


def test_the_noise_of_a_loss_is_its_median_over_the_second_half():
    folder = simulate("r", seeds("a", [1, 2]), history_rows=6)
    report = Report(edited(folder, "history", d_loss_std=[9, 9, 9, 1, 2, 7, 9, 9, 9, 4, 4, 4], g_loss_std=0.5))
    assert report.rows("dynamics-mnist")[0][3:5] == ["3.00 ± 1.41 (n=2)", "0.500 ± 0.000"]


def test_the_edge_is_the_outer_tenth_of_a_histogram():
    assert Histogram(bound=1, counts=[1] * 60).edge_share == 0.1
    assert Histogram(bound=1, counts=[4] + [0] * 29 + [2] + [0] * 29 + [4]).edge_share == 0.8


def test_each_pixel_distance_is_held_against_the_loss_of_classes():
    lost, noise = np.arange(12.0), np.random.default_rng(0).integers(4, size=12) * 1.0
    folder = edited(simulate("r", seeds("a", lost)), "results", class_kl=lost, sfd=lost**2, emd=-lost, jsd=noise)
    sfd, emd, jsd = Report(folder).rows("signals-mnist")
    assert (sfd, emd) == (["SFD", "1.00", "–"], ["EMD", "-1.00", "2.00 to 2.00"])
    assert jsd[1] == f"{spearmanr(lost, noise).statistic:.2f}"


def test_a_model_without_a_discriminator_has_dashes_and_its_cost_per_sample():
    runs = seeds("gan", LOW, settings={"d_norm": "batch"}) + seeds("flow", HIGH, settings={"d_norm": "none"})
    folder = simulate("r", runs, history_rows=2)
    own = {name: {"gan": 0.5} for name in ("d_accuracy", "d_accuracy_real", "d_accuracy_fake", "d_auc")}
    edited(folder, "history", d_loss={"gan": 1}, d_loss_std={"gan": 1}, g_loss_std=0.5, **own)
    costs = {"network_evaluations": {"gan": 1, "flow": 50}, "sample_seconds": {"gan": 0.001, "flow": 0.25}}
    report = Report(edited(folder, d_parameters={"gan": 3400}, d_edge_share={"gan": 0.1}, **own, **costs))
    assert [row[-2:] for row in report.rows("fid-final")] == [["1", "0.00100"], ["50", "0.250"]]
    assert report.rows("sampling-mnist")[1][3:] == ["50", "0.250"]
    assert report.rows("accuracy-mnist")[1][3:] == ["–"] * 4
    assert report.rows("dynamics-mnist")[1][3::2] == ["–"] * 2
    assert report.column("settings-mnist", "D weights") == ["3,400", "–"]
    assert "Not equal in network evaluations per sample: gan has 1 against 50 (flow)." in report.findings


def test_every_shipped_recipe_has_its_published_fid():
    grids = [read_grid(path) for name, path in shipped_grids().items() if name.startswith("cifar10-")]
    planned = [run.planned for grid in grids for run in expand(grid, load_data(grid, download=False))]
    assert {(run.dataset, run.protocol.samples, run.protocol.reference) for run in planned} == {
        ("cifar10", 50_000, "train")
    }
    keys = {(run.variant, run.architecture, run.settings.get("conditioning", "none") != "none") for run in planned}
    assert keys == set(RECIPES)


@pytest.mark.parametrize(
    ("other", "architecture", "shown"),
    [
        ({}, "resnet", True),
        ({}, "dcgan", False),
        ({"samples": 10_000}, "resnet", False),
        ({"weights": "f" * 64}, "resnet", False),
        ({"settings": {"conditioning": "concat"}}, "resnet", False),
    ],
)
def test_a_published_fid_stands_beside_ours_only_under_its_protocol(other, architecture, shown):
    folder = simulate("r", [Run("sngan", 0, (18, 19), dataset="cifar10", **{"samples": 50_000} | other)])
    report = Report(edited(folder, architecture=architecture))
    assert ("published-recipes" in report.tables) == shown
    if shown:
        assert report.rows("published-recipes")[0][3:6] == ["19.0 (n=1)", "18.0 (n=1)", "16.77"]
