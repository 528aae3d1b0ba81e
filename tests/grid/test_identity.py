"""An edit that changes no behaviour keeps every run's id, and one that does needs a revision."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import fingerprints
import pytest
from bench.variants import gan, nsgan, wgan
from report.reading import Report
from support import counting_updates, grid, run, variant_file, write

import bench
from bench.grid.expand import expand, load_data
from bench.grid.file import read_grid
from bench.grid.identity import FIRST_DEFAULTS
from bench.nets.dcgan import DCGAN
from bench.plugins.settings import Training
from bench.plugins.variant import options_model
from bench.store import code, protocol
from bench.store.metrics import METRICS
from bench.train import augment, lookahead

STORED = json.loads(fingerprints.STORED.read_text())
CASES = fingerprints.cases()


def require_stored(name):
    identity, numbers = CASES[name]()
    assert STORED.get(name, [None])[0] == identity, "This is new or has a new id: run `python tests/fingerprints.py`"
    expected = pytest.approx(STORED[name][1], rel=fingerprints.RELATIVE, abs=fingerprints.ABSOLUTE)
    assert numbers == expected, "This behaves otherwise under the same id: raise its revision"


@pytest.mark.parametrize("name", CASES)
def test_behaviour_changes_only_with_the_id(name):
    require_stored(name)


def test_a_changed_loss_is_caught_until_its_revision_is_raised(monkeypatch):
    loss = nsgan.NSGAN.g_loss
    monkeypatch.setattr(nsgan.NSGAN, "g_loss", lambda *arguments: bench.Loss(1.01 * loss(*arguments).value))
    with pytest.raises(AssertionError, match="raise its revision"):
        require_stored("variant dcgan")
    monkeypatch.setattr(nsgan.NSGAN, "revision", 2)
    with pytest.raises(AssertionError, match="new id"):
        require_stored("variant dcgan")


def ids(**keys):
    parsed = read_grid(grid(**keys))
    return [each.planned.run_id for each in expand(parsed, load_data(parsed, download=False))]


@pytest.fixture
def shipped_copy(monkeypatch):
    """The folder that ids are taken from. The classes stay those that are loaded."""
    folder = shutil.copytree(code.shipped_folder(), Path("shipped").resolve())
    files = {name: folder / path.name for name, path in code.shipped_variants().items()}
    monkeypatch.setattr(code, "shipped_folder", lambda: folder)
    monkeypatch.setattr(code, "shipped_variants", lambda: files)
    return folder


def test_an_edit_to_a_shipped_file_keeps_its_ids_and_those_of_files_that_import_it(shipped_copy):
    variant_file("mine.py", "pass")
    before = ids(variants="[nsgan, ./mine.py]")
    for path in (shipped_copy / "gan.py", shipped_copy / "nsgan.py"):
        path.write_text("from . import _slopes\n" + path.read_text().replace("softplus", "smooth_relu"))
    assert ids(variants="[nsgan, ./mine.py]") == before


def test_a_file_put_among_the_shipped_ones_is_hashed_unless_it_declares_a_revision(shipped_copy):
    def hashes(start):
        return {code.read_code(write(shipped_copy / "new.py", f"{start}\nrate = {rate}")).hash for rate in (1, 2)}

    assert (len(hashes("pass")), len(hashes("revision = 1"))) == (2, 1)


@pytest.mark.parametrize(
    ("owner", "name", "changed"),
    [
        (gan.GAN, "revision", [True, False, True, False, False]),
        (wgan.WGAN, "revision", [False, True, False, True, True]),
        (DCGAN, "revision", [True, True, True, False, True]),
        (lookahead, "REVISION", [False, False, True, False, False]),
        (augment, "REVISION", [False, False, False, False, True]),
    ],
)
def test_a_revision_changes_the_ids_of_all_that_builds_on_it_and_no_others(owner, name, changed, monkeypatch):
    path = variant_file("mine.py", "pass")
    path.write_text("from bench.train.lookahead import Lookahead\n" + path.read_text())
    others = "{name: wgan, label: a, architecture: mlp}, {name: wgan, label: b, augment: color}"
    before = ids(variants=f"[nsgan, wgan, ./mine.py, {others}]")
    monkeypatch.setattr(owner, name, 2)
    after = ids(variants=f"[nsgan, wgan, ./mine.py, {others}]")
    assert [old != new for old, new in zip(before, after, strict=True)] == changed


def test_a_changed_default_changes_the_id(monkeypatch):
    before = ids()
    assert FIRST_DEFAULTS.keys() == Training.model_fields.keys()
    monkeypatch.setattr(Training.model_fields["lr"], "default", 1e-3)
    try:
        Training.model_rebuild(force=True)
        assert ids() != before
        assert ids(variants="{name: nsgan, lr: 2e-4}") == before
    finally:
        monkeypatch.undo()
        Training.model_rebuild(force=True)


def test_a_setting_that_a_shipped_variant_gains_is_left_out_at_its_default(monkeypatch, request):
    before = ids()
    request.addfinalizer(options_model.cache_clear)
    monkeypatch.setattr(gan.GAN, "__annotations__", {"smoothing": float})
    monkeypatch.setattr(gan.GAN, "smoothing", 0.0, raising=False)
    options_model.cache_clear()
    assert [each in before for each in ids(variants="{name: nsgan, smoothing: [0, 0.1]}")] == [True, False]


@pytest.mark.parametrize(
    ("settings", "unread"),
    [
        ("optimizer: rmsprop", "betas: [0, 0.9]"),
        ("optimizer: sgd", "betas: [0.5, 0.9]"),
        ("g_lr: 1e-3, d_lr: 1e-4", "lr: 0.5"),
        ("decay: none", "decay_steps: 10"),
        ("decay: none", "execution: eager"),
    ],
)
def test_a_value_that_nothing_reads_keeps_the_id(settings, unread):
    assert ids(variants=f"{{name: nsgan, {settings}, {unread}}}") == ids(variants=f"{{name: nsgan, {settings}}}")


def test_arms_that_differ_in_execution_alone_are_runs_of_their_own():
    assert len(set(ids(variants="[nsgan, {name: nsgan, label: slow, execution: eager}]"))) == 2


def test_a_file_beside_the_package_does_not_hash_the_package():
    variant_file("mine.py", "pass")
    before = ids(variants="./mine.py")
    write("bench/__init__.py", "x = 1")
    assert ids(variants="./mine.py") == before


@pytest.mark.parametrize(
    "raised", [(METRICS, "fid", replace(METRICS["fid"], revision=2)), (protocol.FEATURE_REVISIONS, "classifier", 2)]
)
def test_a_corrected_metric_is_scored_again_without_training_and_never_pooled(raised, in_process, monkeypatch):
    keys = {"evaluate": "{features: classifier, samples: 32}"}
    run(seeds=[0, 1], **keys)
    shutil.copytree("results/g", "old")
    monkeypatch.setitem(*raised)
    with counting_updates() as made:
        run(seeds=[0], **keys)
    assert made == []
    assert bench.load("results/g", "scores").query("metric == 'fid'").revision.tolist() == [1, 2]
    report = Report("old", "results/g")
    tables = [table for table in report.tables.values() if table.main]
    assert [report.rows(table.name)[0][3][-5:] for table in tables] == ["(n=2)", "(n=1)"]
    assert ["revision 2" in table.caption for table in tables] == [False, True]
