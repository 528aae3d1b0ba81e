"""A grid's entries for what was made elsewhere: `{samples: PATH}` and `{generator: FILE, weights: FILE}`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import torch

from bench.errors import InputError, unknown
from bench.grid.axes import checked, field_type, path_in
from bench.grid.document import Node
from bench.runner.outside import SOURCES, OutsideSource, measures_of
from bench.store.plan import PlannedOutside

if TYPE_CHECKING:
    from bench.grid.expand import Data, Run
    from bench.grid.file import Grid


@dataclass(frozen=True)
class OutsideEntry:
    node: Node
    label: str
    dataset: str | None
    """The label of the data set that it stands for; a grid with one needs none."""
    source: OutsideSource


def is_outside(node: Node) -> bool:
    """With a `name`, these keys are a variant's own settings."""
    return isinstance(node.value, dict) and "name" not in node.value and not SOURCES.keys().isdisjoint(node.value)


def _entry(node: Node, folder: Path) -> OutsideEntry:
    kind = next(kind for kind in SOURCES if kind in node.value)
    model = SOURCES[kind]
    entry = dict(node.mapping(f"`{kind}` entry", ["label", "dataset", *model.model_fields]))
    label, dataset = (entry.pop(key).name(key) if key in entry else None for key in ("label", "dataset"))
    if kind == "generator" and "weights" not in entry:
        raise node.error("a generator needs its `weights`, as in {generator: ./net.py, weights: ./g.safetensors}")
    paths = {key: path_in(entry.pop(key), key, folder) for key in (kind, "weights") if key in entry}
    for key, path in paths.items():
        if not path.exists():
            raise node.error(f"{key}: {path}: no such file or folder")
    values = {key: checked(value, key, field_type(model, key)) for key, value in entry.items()}
    return OutsideEntry(node, label or paths[kind].name.partition(".")[0], dataset, model(**paths, **values))


def read_outside(variants: Node, folder: Path) -> list[OutsideEntry]:
    nodes = variants.items("variants")
    if all(map(is_outside, nodes)):
        raise variants.error("a grid needs a variant to train; `bench score` scores samples by themselves")
    return [_entry(node, folder) for node in filter(is_outside, nodes)]


@dataclass(frozen=True)
class OutsideRow:
    planned: PlannedOutside
    data: "Data"
    about: str

    def describe(self) -> str:
        return f"Outside row {self.planned.title}: {self.about}"


def _data_of(entry: OutsideEntry, arms: "dict[str, Data]") -> "dict[str, Data]":
    """A label stands for all its sweeps, and a `dataset_arm` for one."""
    labels = {data.entry.label for data in arms.values()}
    if entry.dataset is None and len(labels) > 1:
        raise InputError(f"say which data set it stands for, with `dataset:` and one of {', '.join(sorted(labels))}")
    if chosen := {name: data for name, data in arms.items() if entry.dataset in (None, name, data.entry.label)}:
        return chosen
    raise InputError(unknown("data set", entry.dataset, {*labels, *arms}))


def outside_rows(grid: "Grid", runs: "Sequence[Run]") -> list[OutsideRow]:
    """Each source is opened and checked against its data."""
    arms, rows = {run.planned.dataset_arm: run.data for run in runs}, list[OutsideRow]()
    taken = {(run.planned.variant, run.planned.dataset_arm) for run in runs}
    for entry in grid.outside:
        with entry.node.locating_errors(entry.label):
            for name, data in _data_of(entry, arms).items():
                if (entry.label, name) in taken:
                    raise InputError(f"another row on {name} has this name; set a `label`")
                taken.add((entry.label, name))
                opened = entry.source.open(data.summary, torch.device("cpu"))
                planned = PlannedOutside(
                    run_id=opened.id_on(data.hash),
                    variant=entry.label,
                    variant_arm=entry.label,
                    dataset=data.entry.label,
                    dataset_arm=name,
                    data_hash=data.hash,
                    source=entry.source.kind,
                    settings=entry.source.model_dump(mode="json", exclude_defaults=True),
                    measures=measures_of(grid.evaluation, opened, data.summary),
                    protocol=grid.evaluation.measure("fid", data.summary),
                )
                rows.append(OutsideRow(planned, data, opened.about))
    return rows
