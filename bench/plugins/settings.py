"""The `train` keys, and how they are resolved with a variant's and an architecture's defaults."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from bench.errors import InputError, unknown
from bench.nets import ARCHITECTURES, Architecture, Conditioning
from bench.nets.layers import Norm
from bench.plugins.addon import AddOnSpec
from bench.plugins.catalog import addon_class
from bench.plugins.options import changed_options
from bench.plugins.own_networks import adopted
from bench.plugins.variant import Variant, options_model
from bench.settings import (
    ANY_CASE,
    NUMBER,
    Average,
    Count,
    Fraction,
    Frozen,
    Positive,
    Schedule,
    bounds,
    number_or,
    validated,
    value_at,
)

DEFAULT_LATENT = {"images": 64, "points": 2}
"""Unless the architecture has its own."""


def _below_one(value: float | Schedule) -> float | Schedule:
    if bounds(value)[1] >= 1:
        raise InputError("a schedule of β2 must stay below 1")
    return value


def _ever_positive(value: float | Schedule) -> float | Schedule:
    if not bounds(value)[1]:
        raise InputError("this rate is 0 from start to end")
    return value


Size = Annotated[int, Field(gt=0, le=16_384), NUMBER]
if TYPE_CHECKING:
    Rate = float | Schedule
    Beta = float | Schedule
    Ema = float | Average
else:
    Rate = Annotated[number_or(Positive, Schedule), AfterValidator(_ever_positive)]
    Beta = Annotated[number_or(Fraction, Schedule), AfterValidator(_below_one)]
    Ema = number_or(Fraction, Average)


def _names(value: Any) -> Any:
    names = value.split(",") if isinstance(value, str) else value
    if isinstance(names, list | tuple):
        return sorted({str(name).strip().lower().replace("colour", "color") for name in names} - {"none"})
    return names


class Training(Frozen):
    """The `train` keys, which every variant takes."""

    optimizer: Annotated[Literal["adam", "adamax", "rmsprop", "sgd"], ANY_CASE] = "adam"
    lr: Rate = 2e-4
    g_lr: Rate | None = None
    d_lr: Rate | None = None
    """None stands for `lr`. Further networks go with the generator."""
    decay: Annotated[Literal["none", "linear", "cosine", "halving"], ANY_CASE] = "none"
    decay_steps: Count | None = None
    """In generator updates: when the rate reaches 0, or how often it halves. Never a share of the run's length."""
    betas: tuple[Fraction, Beta] = (0.5, 0.999)
    max_grad_norm: Positive | None = None
    d_steps: Annotated[int, Field(gt=0, le=1000), NUMBER] = 1
    d_norm: Annotated[Norm | None, ANY_CASE] = None
    """None stands for the architecture's own, as it does for `width`."""
    latent: Size = 64
    noise: Annotated[Literal["normal", "uniform"], ANY_CASE] = "normal"
    width: Size | None = None
    conditioning: Annotated[Conditioning, ANY_CASE] = "none"
    ema: Ema = 0.0
    augment: Annotated[tuple[Literal["color", "translation", "cutout"], ...], BeforeValidator(_names)] = ()
    precision: Annotated[Literal["float32", "tf32", "bf16"], ANY_CASE] = "float32"
    execution: Annotated[Literal["auto", "eager", "compiled"], ANY_CASE] = "auto"
    replicas: Annotated[int, Field(gt=0, le=1024), NUMBER] = 1

    def rate_setting(self, network: str) -> float | Schedule:
        return (self.d_lr if network == "d" else self.g_lr) or self.lr

    def rate(self, network: str, images_seen: int = 0) -> float:
        return value_at(self.rate_setting(network), images_seen)


def overridden(lower: Mapping[str, Any], higher: Mapping[str, Any]) -> dict[str, Any]:
    """Settings over others. An `lr` is meant for both players, so it also replaces their own rates below it."""
    return {key: value for key, value in lower.items() if "lr" not in higher or key not in ("g_lr", "d_lr")} | {
        **higher
    }


def _on_its_own(variant: type[Variant], family: type[Architecture]) -> bool:
    return issubclass(family, tuple(ARCHITECTURES.get(variant.default_architecture or "", {}).values()))


def _defaults(variant: type[Variant], family: type[Architecture]) -> dict[str, Any]:
    latent = family.default_latent or DEFAULT_LATENT[family.takes]
    values = {"width": family.default_width, "d_norm": family.default_d_norm, "latent": latent, **variant.defaults}
    values = overridden(values, variant.architecture_defaults if _on_its_own(variant, family) else {})
    return overridden(values, variant.point_defaults if family.takes == "points" else {})


def _scaled(rate: float | Schedule, factor: float) -> float | Schedule:
    if isinstance(rate, Schedule):
        return rate.model_copy(update={"start": _scaled(rate.start, factor), "end": _scaled(rate.end, factor)})
    return float(f"{rate * factor:.3g}")


def _rates_for_width(variant: type[Variant], family: type[Architecture], width: int | None) -> dict[str, Any]:
    values: dict[str, Any] = {"lr": Training().lr} | _defaults(variant, family)
    if not (variant.rate_exponent and _on_its_own(variant, family) and width and width < values["width"]):
        return {}
    factor = (values["width"] / width) ** variant.rate_exponent
    return {key: _scaled(values[key], factor) for key in ("lr", "g_lr", "d_lr") if values.get(key)}


def resolved(
    variant: type[Variant], family: type[Architecture], given: Mapping[str, Any]
) -> tuple[Training, dict[str, Any]]:
    """The `train` keys and the variant's own: as given, else the variant's defaults, else the architecture's."""
    own = options_model(variant).model_fields
    others = {"addons", *options_model(family).model_fields} - {*own, *Training.model_fields}
    values = {key: value for key, value in _defaults(variant, family).items() if key not in others}
    values |= _rates_for_width(variant, family, given.get("width"))
    values = overridden(values, {key: value for key, value in given.items() if value is not None})
    training = validated(Training, **{key: values.pop(key, None) for key in Training.model_fields})
    if stray := values.keys() - own.keys():
        raise InputError(unknown("default", min(stray), [*Training.model_fields, *own]))
    return training, validated(options_model(variant), **values).model_dump(mode="json")


def architecture_options(
    variant: type[Variant], family: type[Architecture], given: Mapping[str, Any]
) -> dict[str, Any]:
    model = options_model(family)
    values = {key: value for key, value in _defaults(variant, family).items() if key in model.model_fields}
    values = {
        key: values[key] for key in values.keys() - {*Training.model_fields, *options_model(variant).model_fields}
    }
    return validated(model, **values | dict(given)).model_dump(mode="json")


def resolved_addons(
    variant: type[Variant], family: type[Architecture], given: Sequence[AddOnSpec]
) -> tuple[AddOnSpec, ...]:
    """Those that the variant brings and those given, with all their settings, in the order of their labels."""
    brought = [{"name": e} if isinstance(e, str) else dict(e) for e in _defaults(variant, family).get("addons", ())]
    chosen = {entry.pop("name"): entry for entry in brought}
    chosen |= {addon.name: chosen.get(addon.name, {}) | addon.options for addon in given}
    addons = []
    for name, values in chosen.items():
        kind = addon_class(name)
        values = dict(kind.point_defaults if family.takes == "points" else {}) | values
        addons.append(AddOnSpec(name=name, options=validated(options_model(kind), **values).model_dump(mode="json")))
    return tuple(sorted(addons, key=lambda addon: addon.label))


def built_architecture(
    family: type[Architecture],
    shape: tuple[int, ...],
    training: Training,
    classes: int = 0,
    options: Mapping[str, Any] | None = None,
) -> Architecture:
    width, d_norm = training.width or family.default_width, training.d_norm or family.default_d_norm
    # A user's constructor need not take what its runs do not use.
    further: dict[str, Any] = {"classes": classes, "conditioning": training.conditioning} if classes else {}
    if changed := changed_options(family, options or {}):
        further["options"] = {key: value for key, value in options_model(family)(**changed) if key in changed}
    return adopted(family)(shape, training.latent, width, d_norm, **further)
