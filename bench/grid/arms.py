"""A variant's entry as fully resolved settings for one data set, and names that tell such arms apart."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from bench.data.dataset import DatasetInfo
from bench.errors import InputError
from bench.grid.axes import combinations
from bench.grid.file import VariantEntry
from bench.nets import DEFAULT_ARCHITECTURE
from bench.plugins.catalog import architecture_classes
from bench.plugins.overrides import checked_variant
from bench.plugins.settings import Training, overridden, resolved
from bench.plugins.variant import Phase, Variant


@dataclass(frozen=True)
class Arm:
    entry: VariantEntry
    architecture: str
    training: Training
    options: dict[str, Any]
    variant: Variant
    phases: list[Phase]
    given: dict[str, Any]
    """What the grid set, before any default."""
    trials: "tuple[Arm, ...]" = ()

    @property
    def settings(self) -> dict[str, Any]:
        return self.training.model_dump(mode="json") | self.options


def _architectures(entry: VariantEntry, data: DatasetInfo, label: str) -> list[str]:
    listed = entry.architectures or [DEFAULT_ARCHITECTURE[data.kind]]
    if not (usable := [name for name in listed if data.kind in architecture_classes(name)]):
        raise entry.node.error(f"{label} holds {data.kind}, which {', '.join(listed)} cannot take; add mlp")
    for name in usable:
        if objection := architecture_classes(name)[data.kind].objection(data.shape):
            raise entry.node.error(f"{label}: the architecture {name} {objection}")
    return usable


def _check(training: Training, data: DatasetInfo, label: str) -> None:
    if training.augment and data.kind == "points":
        raise InputError(f"`augment` changes images, and {label} holds points")
    if training.decay != "none" and training.decay_steps is None:
        raise InputError(f"`decay: {training.decay}` needs `decay_steps`, counted in generator updates")


def resolve(entry: VariantEntry, data: DatasetInfo, label: str) -> Iterator[Arm]:
    def arm(architecture: str, given: dict[str, Any]) -> Arm:
        with entry.node.locating_errors(entry.label):
            training, options = resolved(entry.definition, architecture_classes(architecture)[data.kind], given)
            _check(training, data, label)
            variant, phases = checked_variant(entry.variant, entry.definition, options, training.d_steps)
        return Arm(entry, architecture, training, options, variant, phases, given)

    for architecture in _architectures(entry, data, label):
        for given in combinations(entry.axes, entry.node):
            trials = tuple(arm(architecture, overridden(given, drawn)) for drawn in entry.trials)
            yield replace(arm(architecture, given), trials=trials)


def differing(settings: Sequence[dict[str, Any]]) -> list[str]:
    """The keys that do not have one value throughout."""
    keys = dict.fromkeys(key for each in settings for key in each)
    return [key for key in keys if any(each.get(key) != settings[0].get(key) for each in settings)]


def arm_name(label: str, settings: dict[str, Any], keys: Sequence[str]) -> str:
    values = {key: settings[key] for key in keys if settings.get(key) is not None}
    shown = [f"{key}={v if isinstance(v, str) else json.dumps(v, ensure_ascii=False)}" for key, v in values.items()]
    return f"{label} ({', '.join(shown)})" if shown else label
