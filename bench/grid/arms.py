"""A variant's entry as fully resolved settings for one data set, and names that tell such arms apart."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from bench.data.dataset import DatasetInfo
from bench.errors import InputError
from bench.grid.axes import combinations
from bench.grid.entries import Design, VariantEntry
from bench.grid.refusals import check_addon, check_methods, check_training, class_counts
from bench.nets import DEFAULT_ARCHITECTURE, Architecture
from bench.plugins.addon import AddOn, AddOnSpec
from bench.plugins.catalog import addon_class, architecture_classes
from bench.plugins.options import options_model
from bench.plugins.overrides import checked_addon, checked_variant
from bench.plugins.papers import departures
from bench.plugins.settings import Training, architecture_options, overridden, resolved, resolved_addons
from bench.plugins.variant import Phase, Variant
from bench.train.settings import RunSpec


def _flat(addons: Sequence[AddOnSpec]) -> dict[str, Any]:
    return {f"{addon.label}.{key}": value for addon in addons for key, value in addon.options.items()}


def _joined(addons: Sequence[AddOnSpec]) -> str:
    return "+".join(sorted(addon.label for addon in addons)) or "none"


@dataclass(frozen=True)
class Arm:
    entry: VariantEntry
    spec: RunSpec
    """With no batch size or seed yet."""
    variant: Variant
    phases: list[Phase]
    addons: dict[str, AddOn]
    given: dict[str, Any]
    """What the grid set, before any default."""
    trials: "tuple[Arm, ...]" = ()

    @property
    def architecture(self) -> str:
        return self.spec.architecture

    @property
    def training(self) -> Training:
        return self.spec.training

    @property
    def settings(self) -> dict[str, Any]:
        spec = self.spec
        settings = spec.training.model_dump(mode="json") | spec.options
        settings |= {key: value for key, value in spec.architecture_options.items() if key not in settings}
        return settings | ({"addons": list(self.addons)} if self.addons else {}) | _flat(spec.addons)

    @cached_property
    def shown(self) -> dict[str, Any]:
        """The settings as names and columns have them."""
        return self.settings | {"addons": _joined(self.spec.addons), "architecture": Path(self.architecture).name}

    @property
    def departures(self) -> list[str]:
        return departures(self.entry.definition, self.settings, self.spec.kind == "points")

    def objection(self, batch_size: int) -> str | None:
        share, rest = divmod(batch_size, replicas := self.training.replicas)
        if replicas > 1 and (rest or share < 2):
            return f"a batch of {batch_size} gives no equal parts of 2 or more to {replicas} replicas; change either"
        objection = self.variant.objection(self.training, share)
        return objection and objection + f" (each of {replicas} replicas has that part of the batch)" * (replicas > 1)

    def idle_addon(self, d_steps: int, batches_per_epoch: int) -> str | None:
        """Why an add-on would do nothing in a run of this length, if one would."""
        for label, addon in self.addons.items():
            if (idle := addon.idle_for(batches_per_epoch)) >= d_steps:
                return (
                    f"the add-on {label} acts only after {idle:,} batches, and the run ends after {d_steps:,}; "
                    "train longer, or change its `start`"
                )
        return None


def _designs(entry: VariantEntry, data: DatasetInfo, label: str) -> list[Design]:
    own = entry.definition.default_architecture
    with entry.node.locating_errors(entry.label):
        default = own if own and data.kind in architecture_classes(own) else DEFAULT_ARCHITECTURE[data.kind]
    listed = entry.architectures or [Design(default, {})]
    if not (usable := [each for each in listed if data.kind in architecture_classes(each.name)]):
        names = ", ".join(dict.fromkeys(each.name for each in listed))
        raise entry.node.error(f"{label} holds {data.kind}, which {names} cannot take; add mlp")
    for name in (each.name for each in usable):
        if objection := architecture_classes(name)[data.kind].objection(data.shape):
            raise entry.node.error(f"{label}: the architecture {name} {objection}")
    return usable


def _arm(
    entry: VariantEntry,
    data: DatasetInfo,
    label: str,
    design: Design,
    addons: Sequence[AddOnSpec],
    given: dict[str, Any],
) -> Arm:
    family: type[Architecture] = architecture_classes(design.name)[data.kind]
    training, options = resolved(entry.definition, family, given)
    shaping = {key: value for key, value in design.given.items() if key in options_model(family).model_fields}
    if clash := shaping.keys() & {*Training.model_fields, *options}:
        raise InputError(f"`{min(clash)}` is also a setting of {Path(design.name).name}; rename that one")
    spec = RunSpec(
        variant=entry.variant,
        options=options,
        training=training,
        architecture=design.name,
        architecture_options=architecture_options(entry.definition, family, shaping),
        addons=resolved_addons(entry.definition, family, addons),
        class_counts=() if training.conditioning == "none" else class_counts(data),
        kind=data.kind,
        shape=data.shape,
        batch_size=0,
        seed=0,
    )
    variant, phases = checked_variant(entry.variant, entry.definition, options, training.d_steps)
    check_training(spec, variant, phases, data, label)
    check_methods(spec)
    made = {each.label: checked_addon(each.name, addon_class(each.name), each.options) for each in spec.addons}
    for name, addon in made.items():
        check_addon(name, addon, spec, variant, phases)
    return Arm(entry, spec, variant, phases, made, given | shaping | {"addons": _joined(addons)} | _flat(addons))


def resolve(entry: VariantEntry, data: DatasetInfo, label: str) -> Iterator[Arm]:
    for design, given, addons in product(
        _designs(entry, data, label), combinations(entry.axes, entry.node), entry.addons
    ):
        with entry.node.locating_errors(entry.label):
            *trials, arm = [
                _arm(entry, data, label, design, addons, overridden(given, drawn)) for drawn in (*entry.trials, {})
            ]
        yield replace(arm, trials=tuple(trials))


def differing(settings: Sequence[dict[str, Any]]) -> list[str]:
    """The keys that do not have one value throughout."""
    keys = dict.fromkeys(key for each in settings for key in each)
    return [key for key in keys if any(each.get(key) != settings[0].get(key) for each in settings)]


def arm_name(label: str, settings: dict[str, Any], keys: Sequence[str]) -> str:
    values = {key: settings[key] for key in keys if settings.get(key) is not None}
    shown = [f"{key}={v if isinstance(v, str) else json.dumps(v, ensure_ascii=False)}" for key, v in values.items()]
    return f"{label} ({', '.join(shown)})" if shown else label
