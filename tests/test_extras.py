import sys

import pytest
from support import cli, clothes, grid, image_folder, run

from bench.metrics.features import weights

DINOV2 = "{features: dinov2, samples: 64}"


@pytest.fixture
def no_transformers(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)


def refused(result, server):
    assert result.exit_code == 2
    assert "need transformers 5 or later (installed: none); run `pip install '.[dinov2]'`" in result.output
    assert server.requests == []


@pytest.mark.parametrize("command", [["run"], ["run", "--dry-run"], ["fetch"]], ids=" ".join)
def test_a_grid_that_needs_a_missing_extra_stops_before_any_download(command, no_transformers, server, tmp_path):
    refused(cli(*command, "--grid", grid(datasets="mnist", evaluate=DINOV2)), server)
    assert not (tmp_path / "results").exists()


def test_score_names_a_missing_extra(no_transformers, server):
    images = image_folder("images", clothes()[0][:4])
    refused(cli("score", images, images, "--features", "dinov2"), server)


def test_rescore_names_a_missing_extra_which_other_features_do_not_need(no_transformers, server, in_process):
    assert run(epochs=1).sfd.notna().all()
    refused(cli("rescore", "results/g", "--features", "dinov2", "--metrics", "fid"), server)


def test_an_old_transformers_is_named(monkeypatch):
    monkeypatch.setattr(weights, "_version", lambda name: "4.57.1")
    assert "(installed: 4.57.1)" in cli("run", "--dry-run", "--grid", grid(evaluate=DINOV2)).output
