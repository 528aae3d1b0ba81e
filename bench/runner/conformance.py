"""What must hold of a variant for its results to be trusted. `bench check` and the project's tests run these."""

import itertools
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from bench.data.dataset import Subset
from bench.errors import InputError
from bench.nets import ARCHITECTURES, DEFAULT_ARCHITECTURE, Architecture, Unsupported
from bench.plugins.addon import AddOn, AddOnSpec
from bench.plugins.catalog import HOW_TO_DEFINE, addon_class, architecture_classes, defines, variant_class
from bench.plugins.options import options_model
from bench.plugins.overrides import checked_addon, checked_variant
from bench.plugins.own_networks import OtherShape
from bench.plugins.settings import architecture_options, resolved, resolved_addons
from bench.plugins.variant import Variant
from bench.runner.checkpoints import read_tensors, write_tensors
from bench.runner.evaluator import discriminator_accuracy
from bench.runner.sampling import Sampler
from bench.store.code import is_file, shipped_addons, shipped_variants
from bench.train.settings import RunSpec
from bench.train.trainer import State, Trainer

CPU = torch.device("cpu")
BATCH_SIZES, BATCHES, CLASSES = (16, 32, 64, 24, 48, 60, 120, 128), 2, 4
IMAGE, POINT = (3, 8, 8), (2,)
SIDES = 8, 28, 32, 64, 128, 256


class CheckFailed(Exception):
    """Says what went wrong, and the usual cause."""


@dataclass(frozen=True)
class VariantUnderTest:
    """A variant with its default settings, on tiny networks and random data."""

    variant: str
    architecture: str | None = None
    """A user's file, which then takes the place of the shipped networks."""
    addon: str | dict[str, Any] | None = None
    """One to try on top."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """In the place of defaults."""
    shape: tuple[int, ...] = ()
    """The only one that a user's networks are made for, if they have one."""

    def designs(self) -> list[tuple[str, tuple[int, ...]]]:
        """The architectures and shapes to try. Checks that need only one take the first."""
        if self.architecture is None:
            first = variant_class(self.variant).default_architecture or DEFAULT_ARCHITECTURE["images"]
            names = dict.fromkeys([first, *ARCHITECTURES])
            return [(name, IMAGE if kind == "images" else POINT) for name in names for kind in ARCHITECTURES[name]]
        if self.shape:
            return [(self.architecture, self.shape)]
        (family,) = architecture_classes(self.architecture).values()
        shapes = (
            [POINT] if family.takes == "points" else [(channels, side, side) for side in SIDES for channels in (3, 1)]
        )
        if not (fitting := [shape for shape in shapes if not family.objection(shape)]):
            raise InputError(f"{self.architecture} {family.objection(shapes[0])}")
        return [(self.architecture, shape) for shape in fitting[:4]]

    def spec(
        self, architecture: str = "", shape: tuple[int, ...] = (), addons: Sequence[Any] = (), **given: Any
    ) -> RunSpec:
        """`addons` are names, or a name and settings in a dict."""
        architecture, shape = architecture or self.designs()[0][0], shape or self.designs()[0][1]
        kind, definition = "points" if shape == POINT else "images", variant_class(self.variant)
        family = architecture_classes(architecture)[kind]
        shaping = {key: given.pop(key) for key in options_model(family).model_fields.keys() & given.keys()}
        training, options = resolved(definition, family, {"width": 4, **self.settings, **given})
        variant, _ = checked_variant(self.variant, definition, options, training.d_steps)
        objections = {size: variant.objection(training, size // training.replicas) for size in BATCH_SIZES}
        if (batch_size := next((size for size, text in objections.items() if not text), None)) is None:
            raise InputError(f"{self.variant} {objections[BATCH_SIZES[0]]}")
        entries = [{"name": each} if isinstance(each, str) else dict(each) for each in (*addons, self.addon) if each]
        return RunSpec(
            variant=self.variant,
            options=options,
            training=training,
            architecture=architecture,
            architecture_options=architecture_options(definition, family, shaping),
            addons=resolved_addons(definition, family, [AddOnSpec(name=e.pop("name"), options=e) for e in entries]),
            class_counts=() if training.conditioning == "none" else (BATCHES * batch_size // CLASSES,) * CLASSES,
            kind=family.takes,
            shape=shape,
            batch_size=batch_size,
            seed=0,
        )

    def trainer(
        self, architecture: str = "", shape: tuple[int, ...] = (), device: torch.device = CPU, **given: Any
    ) -> Trainer:
        spec, random = self.spec(architecture, shape, **given), np.random.default_rng(0)
        size, rows = (BATCHES * spec.batch_size, *spec.shape), np.arange(BATCHES * spec.batch_size)
        points = spec.kind == "points"
        data = random.normal(size=size).astype(np.float32) if points else random.integers(256, size=size, dtype="u1")
        return Trainer(spec, Subset(data, rows, labels=rows % CLASSES), device)


def _base_for(addon: str) -> str:
    kind = addon_class(addon)
    made = checked_addon(addon, kind, {})
    bases = [base for base in ("nsgan", *shipped_variants()) if not made.objection(variant_class(base)(), IMAGE)]
    return next(iter(bases), "nsgan")


def _of_architecture(name: str) -> VariantUnderTest:
    """At its own width and image size if it has no other, and with flow matching if it has only a denoiser."""
    (family,) = architecture_classes(name).values()
    only_denoises = family.denoiser is not Architecture.denoiser and family.up is Architecture.up
    variant = "flow-matching" if only_denoises and family.generator is Architecture.generator else "nsgan"
    narrow = VariantUnderTest(variant, name)
    subjects = [narrow, wide := replace(narrow, settings={"width": family.default_width})]
    for subject in subjects:
        spec = subject.spec()
        try:
            spec.build_variant().networks(spec.build_architecture())
            return subject
        except OtherShape as error:
            subjects += [replace(subject, shape=error.shape)] if len(error.shape) == 3 and not subject.shape else []
        except Exception:
            continue
    return wide


def subjects_of(name: str) -> list[VariantUnderTest]:
    """A file may hold a variant, an add-on, an architecture or several. The last two are tried with the plain loss."""
    subjects = [_of_architecture(name)] if is_file(name) and defines(Path(name), Architecture) else []
    if defines(Path(name), AddOn) if is_file(name) else name in shipped_addons():
        subjects.append(VariantUnderTest(_base_for(name), addon=name))
    if defines(Path(name), Variant) if is_file(name) else name in shipped_variants() or not subjects:
        variant_class(name)
        subjects.append(VariantUnderTest(name))
    if not subjects:
        raise InputError(f"{name}: defines nothing to check; {'; '.join(HOW_TO_DEFINE.values())}")
    return subjects


def _length(trainer: Trainer, cycles: int) -> int:
    """Past any head start, and a tick into the next cycle and epoch."""
    return trainer.ticks.head_start + cycles * BATCHES * len(trainer.ticks.cycle) + 1


def _with_short_stages(trainer: Trainer) -> Trainer:
    trainer.stage_starts = [BATCHES * stage for stage in range(len(trainer.stage_starts))]
    return trainer


def _require_equal(first: State, second: State, cause: str) -> None:
    for name in first | second:
        if name not in first or name not in second or not torch.equal(first[name], second[name]):
            raise CheckFailed(f"`{name}` differs. {cause}")


def finite_losses(subject: VariantUnderTest) -> None:
    """The losses are finite on every architecture"""
    designs = subject.designs()
    for (architecture, shape), precision in [*itertools.product(designs, ["float32"]), (designs[0], "bf16")]:
        try:
            ticks = subject.trainer(architecture, shape, precision=precision).try_cycles(2)
        except Unsupported:
            if subject.architecture or (architecture, shape) == designs[0]:
                raise
            continue
        if not all(update.values.isfinite().all() for tick in ticks for update in tick):
            raise CheckFailed(
                f"NaN or infinite on {architecture}, with samples of shape {shape} in {precision}. "
                "Look for a logarithm, a root or a division at 0; softplus is the safe form of -log sigmoid."
            )


def own_parameters(subject: VariantUnderTest) -> None:
    """Each step changes only the networks that it should"""
    trainer = subject.trainer(d_steps=2)
    if any(weight.requires_grad for weight in trainer.addons.parameters()):
        raise CheckFailed("The add-on has parameters, which no optimiser steps. Write it as a variant.")
    if any(weight.requires_grad for weight in trainer.variant.parameters()):
        raise CheckFailed("The variant has parameters, which no optimiser steps. Return their module from `networks`.")
    trainer.train(_length(trainer, 1))
    for phase, step in zip(trainer.phases, trainer.steps, strict=True):
        trainer.nets.zero_grad()
        before = {name: weight.clone() for name, weight in trainer.nets.named_parameters()}
        step()
        weights = dict(trainer.nets.named_parameters())
        changed = {name.split(".")[0] for name, weight in weights.items() if not torch.equal(before[name], weight)}
        reached = {name.split(".")[0] for name, weight in weights.items() if weight.grad is not None}
        if others := (changed | reached) - set(phase.updates):
            raise CheckFailed(
                f"The step of `{phase.updates[0]}` also acts on `{min(others)}`. A loss only returns a value."
            )
        if idle := set(phase.updates) - (changed & reached):
            raise CheckFailed(
                f"No gradient moves `{min(idle)}` in its step. Look for a detach() or no_grad() too many."
            )


def one_seed_one_result(subject: VariantUnderTest) -> None:
    """One seed gives one result"""

    def outcome() -> State:
        trainer = subject.trainer()
        trainer.train(_length(trainer, 1))
        return trainer.state()

    _require_equal(
        outcome(), outcome(), "Draw random numbers with torch, not with `random` or NumPy, and use no globals."
    )


def exact_resume(subject: VariantUnderTest) -> None:
    """A resumed run equals an unbroken one"""
    whole = _with_short_stages(subject.trainer(ema=0.5))
    whole.train(_length(whole, 1))
    with tempfile.TemporaryDirectory() as folder:
        write_tensors(Path(folder, "state"), whole.state())
        middle = read_tensors(Path(folder, "state"))
    assert middle
    whole.train(_length(whole, 2))
    expected, resumed = whole.state(), _with_short_stages(subject.trainer(ema=0.5))
    resumed.restore(middle)
    resumed.train(whole.d_steps)
    cause = "A checkpoint holds no plain attributes; keep what changes in a buffer, made with `register_buffer`."
    _require_equal(expected, resumed.state(), cause)


def harmless_evaluation(subject: VariantUnderTest) -> None:
    """Evaluation leaves training untouched"""

    def outcome(evaluated: bool) -> State:
        trainer = subject.trainer()
        trainer.train(_length(trainer, 1))
        if evaluated:
            samples = Sampler(trainer.generator, trainer.spec, CPU).few(37)
            rows = np.arange(len(samples))
            discriminator_accuracy(trainer, Subset(samples, rows, labels=rows % CLASSES))
        trainer.train(_length(trainer, 2))
        return trainer.state()

    _require_equal(outcome(False), outcome(True), "`scores` and the networks must change nothing in evaluation mode.")


def safe_to_capture(subject: VariantUnderTest) -> None:
    """The steps are safe to capture as CUDA graphs, for speed on a GPU"""
    trainer = subject.trainer(ema=0.5)
    trainer.try_cycles(1)
    tensors, attributes = trainer.tensors(), trainer.python_values()
    for step in trainer.steps:
        step()
    if replaced := [name for name, now in trainer.tensors().items() if now.data_ptr() != tensors[name].data_ptr()]:
        raise CheckFailed(
            f"`{replaced[0]}` is replaced by a new tensor. Update it in place, as with `add_` or `copy_`."
        )
    if name := attributes.changed():
        raise CheckFailed(f"A step changes `{name}` in Python, which a replayed graph would not. Keep it in a buffer.")
    # A meta tensor has no values to read, and refuses to meet a tensor of the CPU.
    try:
        trainer = subject.trainer(device=torch.device("meta"), ema=0.5)
    except (RuntimeError, TypeError) as error:
        raise CheckFailed(
            "A step reads a tensor's value (item(), float(), `if`), or makes a tensor without `device=`."
        ) from error
    random = torch.get_rng_state()
    trainer.try_cycles(1)
    if not torch.equal(random, torch.get_rng_state()):
        raise CheckFailed("A step draws random numbers on the CPU. Give `device=batch.real.device`.")


CHECKS: tuple[Callable[[VariantUnderTest], None], ...] = (
    finite_losses,
    own_parameters,
    one_seed_one_result,
    exact_resume,
    harmless_evaluation,
    safe_to_capture,
)
