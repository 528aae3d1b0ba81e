"""The `train` keys, and how they are resolved with a variant's and an architecture's defaults."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from bench.errors import InputError, unknown
from bench.nets import Architecture
from bench.nets.layers import Norm
from bench.plugins.variant import Variant, options_model
from bench.settings import ANY_CASE, NUMBER, Count, Fraction, Frozen, Positive, validated

Size = Annotated[int, Field(gt=0, le=16_384), NUMBER]


def _names(value: Any) -> Any:
    names = value.split(",") if isinstance(value, str) else value
    if isinstance(names, list | tuple):
        return sorted({str(name).strip().lower().replace("colour", "color") for name in names} - {"none"})
    return names


class Training(Frozen):
    """The `train` keys, which every variant takes."""

    optimizer: Annotated[Literal["adam", "adamax", "rmsprop", "sgd"], ANY_CASE] = "adam"
    lr: Positive = 2e-4
    g_lr: Positive | None = None
    d_lr: Positive | None = None
    """None stands for `lr`. Further networks go with the generator."""
    decay: Annotated[Literal["none", "linear", "cosine", "halving"], ANY_CASE] = "none"
    decay_steps: Count | None = None
    """In generator updates: when the rate reaches 0, or how often it halves. Never a share of the run's length."""
    betas: tuple[Fraction, Fraction] = (0.5, 0.999)
    d_steps: Annotated[int, Field(gt=0, le=1000), NUMBER] = 1
    d_norm: Annotated[Norm | None, ANY_CASE] = None
    """None stands for the architecture's own, as it does for `width`."""
    latent: Size = 64
    noise: Annotated[Literal["normal", "uniform"], ANY_CASE] = "normal"
    width: Size | None = None
    ema: Fraction = 0.0
    augment: Annotated[tuple[Literal["color", "translation", "cutout"], ...], BeforeValidator(_names)] = ()
    precision: Annotated[Literal["float32", "tf32", "bf16"], ANY_CASE] = "float32"
    execution: Annotated[Literal["auto", "eager"], ANY_CASE] = "auto"

    def rate(self, network: str) -> float:
        return (self.d_lr if network == "d" else self.g_lr) or self.lr


def overridden(lower: Mapping[str, Any], higher: Mapping[str, Any]) -> dict[str, Any]:
    """Settings over others. An `lr` is meant for both players, so it also replaces their own rates below it."""
    return {key: value for key, value in lower.items() if "lr" not in higher or key not in ("g_lr", "d_lr")} | {
        **higher
    }


def resolved(
    variant: type[Variant], family: type[Architecture], given: Mapping[str, Any]
) -> tuple[Training, dict[str, Any]]:
    """The `train` keys and the variant's own: as given, else the variant's defaults, else the architecture's."""
    values = {"width": family.default_width, "d_norm": family.default_d_norm, **variant.defaults}
    values = overridden(values, variant.point_defaults if family.takes == "points" else {})
    values = overridden(values, {key: value for key, value in given.items() if value is not None})
    training = validated(Training, **{key: values.pop(key, None) for key in Training.model_fields})
    if stray := values.keys() - options_model(variant).model_fields.keys():
        raise InputError(unknown("default", min(stray), [*Training.model_fields, *options_model(variant).model_fields]))
    return training, validated(options_model(variant), **values).model_dump(mode="json")


def built_architecture(family: type[Architecture], shape: tuple[int, ...], training: Training) -> Architecture:
    width, d_norm = training.width or family.default_width, training.d_norm or family.default_d_norm
    return family(shape, training.latent, width, d_norm)
