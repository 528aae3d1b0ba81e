"""Why an arm cannot run as it is written, or would not do what its name says. The grid check asks, before training."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import torch

from bench.data.dataset import DatasetInfo
from bench.errors import InputError, Refused
from bench.nets import Unsupported
from bench.plugins.addon import EFFECTS, AddOn, has
from bench.plugins.settings import Training
from bench.plugins.variant import Phase, Variant
from bench.settings import Schedule
from bench.store.code import code_hash, is_file
from bench.train.contract import check_labels
from bench.train.settings import RunSpec
from bench.train.ticks import is_adversarial

TRIAL_WIDTH = 4


def class_counts(data: DatasetInfo) -> tuple[int, ...]:
    """Data that have yet to be downloaded have equal ones for the time being."""
    classes = len(data.kept_classes)
    return data.class_counts or tuple(len(range(index, data.train_count, classes)) for index in range(classes))


def _check_classes(data: DatasetInfo, label: str) -> None:
    counts, remedy = class_counts(data), "give the data `labels`, or a folder for each class"
    if data.stacked:
        raise InputError(f"`conditioning` needs one class per sample, and each channel of {label} has its own")
    if not counts:
        raise InputError(f"`conditioning` needs labels, and {label} has none; {remedy}")
    if len(counts) < 2:
        raise InputError(f"`conditioning` needs two classes or more, and {label} has one; keep more `classes`")
    if (missing := data.train_count - sum(counts)) > 0:
        raise InputError(
            f"`conditioning` needs a label for every sample, and {missing:,} of {label} have none; "
            "label them, or list the `classes` to keep"
        )
    if 0 in counts:
        name = data.classes[data.kept_classes[counts.index(0)]]
        raise InputError(
            f"`conditioning` needs training samples of every class, and {label} has none of '{name}'; "
            "leave it out of `classes`, or raise `limit`"
        )


def _check_conditioning(conditioning: str, variant: Variant, adversarial: bool) -> None:
    usable = [each for each in variant.conditionings if adversarial or each != "projection"]
    if conditioning not in usable:
        raise InputError(f"works with `conditioning: {' or '.join(usable)}`, not {conditioning}; set that in its entry")


def check_training(spec: RunSpec, variant: Variant, phases: Sequence[Phase], data: DatasetInfo, label: str) -> None:
    training = spec.training
    if training.augment and data.kind == "points":
        raise InputError(f"`augment` changes images, and {label} holds points")
    if training.augment and not is_adversarial(phases):
        raise InputError("`augment` changes what a discriminator sees, and there is none; set `augment: none` here")
    if training.decay != "none" and training.decay_steps is None:
        raise InputError(f"`decay: {training.decay}` needs `decay_steps`, counted in generator updates")
    if isinstance(training.betas[1], Schedule) and training.optimizer != "adam":
        raise InputError(f"a schedule of β2 needs `optimizer: adam`, not {training.optimizer}; set plain `betas`")
    _check_conditioning(training.conditioning, variant, is_adversarial(phases))
    if training.conditioning != "none":
        _check_classes(data, label)


@lru_cache
def _fault(trial: str, code: str) -> str | None:
    """What else is wrong with the networks is for their runs to tell."""
    spec = RunSpec.model_validate_json(trial)
    with suppress(Exception), torch.random.fork_rng([]):
        try:
            nets = spec.build_variant().networks(spec.build_architecture())
            check_labels(spec.architecture, spec.training.conditioning, nets)
        except Unsupported as error:
            return f"{error.args[0]}; name another `architecture` in its entry"
        except Refused as error:
            return error.args[0] if is_file(spec.architecture) else None
    return None


def check_methods(spec: RunSpec) -> None:
    """Build the networks, to see that they are what the variant needs. Shipped ones can be narrow for that."""
    own = is_file(spec.architecture)
    keys = {"latent", "conditioning", *(["width", "d_norm"] if own else [])}
    training = Training(**{"width": TRIAL_WIDTH} | spec.training.model_dump(include=keys))
    trial = spec.model_copy(update={"training": training, "addons": ()} | ({} if own else {"options": {}}))
    if fault := _fault(trial.model_dump_json(), code_hash(spec.variant, spec.architecture)):
        raise InputError(fault)


def check_addon(label: str, addon: AddOn, spec: RunSpec, variant: Variant, phases: Sequence[Phase]) -> None:
    if not is_adversarial(phases) and has(addon, *set(EFFECTS) - {"g_term"}):
        raise InputError(f"the add-on {label} needs a discriminator, and there is none")
    if objection := addon.objection(variant, spec.shape):
        raise InputError(f"the add-on {label} {objection}")
