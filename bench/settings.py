"""The base of all validated settings, and the value types that they share."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Discriminator, Field, Tag, ValidationError, model_validator

from bench.errors import InputError, unknown

M = TypeVar("M", bound=BaseModel)


class Frozen(BaseModel):
    """An immutable, typed record that rejects unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def _no_truth_value(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    return value


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


NUMBER = BeforeValidator(_no_truth_value)
ANY_CASE = BeforeValidator(_lower)

Count = Annotated[int, Field(gt=0), NUMBER]
Positive = Annotated[float, Field(gt=0), NUMBER]
NonNegative = Annotated[float, Field(ge=0), NUMBER]
Fraction = Annotated[float, Field(ge=0, lt=1), NUMBER]


class _Mapping(Frozen):
    """A setting that a grid writes as a mapping."""

    @model_validator(mode="before")
    @classmethod
    def _has_its_keys(cls, given: Any) -> Any:
        if isinstance(given, Mapping):
            if stray := given.keys() - cls.model_fields.keys():
                raise InputError(unknown("key", min(stray), cls.model_fields))
            if missing := [key for key, field in cls.model_fields.items() if field.is_required() and key not in given]:
                raise InputError(f"`{missing[0]}` is missing; the keys are {', '.join(cls.model_fields)}")
        return given


def number_or(number: Any, model: type[Frozen]) -> Any:
    """The type of a setting that is either. Its errors speak only of the one that was meant."""
    meant = Discriminator(lambda value: "mapping" if isinstance(value, Mapping | Frozen) else "number")
    return Annotated[Annotated[number, Tag("number")] | Annotated[model, Tag("mapping")], meant]


class Schedule(_Mapping):
    """A value that moves from `start` to `end` over a number of real images, and then stays."""

    start: NonNegative
    end: NonNegative
    images: Count
    shape: Annotated[Literal["linear", "cosine", "step"], ANY_CASE] = "linear"

    def __init__(self, *values: Any, **named: Any) -> None:
        super().__init__(**dict(zip(type(self).model_fields, values, strict=False)), **named)

    def at(self, images_seen: int) -> float:
        done = min(images_seen / self.images, 1)
        share = {"linear": done, "cosine": (1 - math.cos(math.pi * done)) / 2, "step": math.floor(done)}[self.shape]
        return (1 - share) * self.start + share * self.end


def value_at(value: float | Schedule, images_seen: int) -> float:
    return value.at(images_seen) if isinstance(value, Schedule) else value


def bounds(value: float | Schedule) -> tuple[float, float]:
    """The least and the most that it ever is."""
    return (min(value.start, value.end), max(value.start, value.end)) if isinstance(value, Schedule) else (value, value)


if TYPE_CHECKING:
    Scheduled = Any
else:
    Scheduled = number_or(NonNegative, Schedule)
    """Of a variant's or an add-on's own setting. Given a schedule, the attribute is a tensor with the current value."""


class Average(_Mapping):
    """A weight average whose memory is counted in real images, and is short while the run is young."""

    half_life: Scheduled | None = None
    decay: Fraction | None = None
    """Per generator update, in the place of a half-life."""
    warmup: Positive | None = 0.05
    """The half-life is at most this share of the images seen."""

    @model_validator(mode="after")
    def _has_one_memory(self) -> Self:
        if (self.half_life is None) == (self.decay is None):
            raise InputError("give either `half_life`, in images, or `decay`")
        return self

    def kept(self, images_seen: int, per_update: float) -> float:
        """The old average's share in the next."""
        half_life = math.inf if self.half_life is None else value_at(self.half_life, images_seen)
        half_life = min(half_life, self.warmup * images_seen) if self.warmup else half_life
        return min(0.5 ** (per_update / half_life) if half_life else 0, 1 if self.decay is None else self.decay)


def explain(error: ValidationError) -> str:
    """The first problem, in a few words."""
    problem = error.errors()[0]
    if isinstance(cause := problem.get("ctx", {}).get("error"), InputError):
        return str(cause)
    message = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if problem["type"] in ("tuple_type", "missing", "too_long"):
        message = "should be a list in square brackets, of the right length"
    return f"{message.partition(', unable')[0]}, not {problem['input']!r}"


def validated(model: type[M], **values: Any) -> M:
    """A model from options, where None means that one was left out."""
    try:
        return model(**{key: value for key, value in values.items() if value is not None})
    except ValidationError as error:
        raise InputError(f"{error.errors()[0]['loc'][0]}: {explain(error)}") from None
