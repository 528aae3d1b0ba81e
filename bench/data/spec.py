"""What a user can say about a data set."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictInt,
    StrictStr,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from bench.settings import ANY_CASE, NUMBER, Count, Fraction, Frozen

MAX_SIZE, HOLDOUT = 1024, 0.1
LABEL_RULES = ("none", "names")
Range = tuple[float, float]
Format = Literal["idx", "cifar", "stl", "images", "parquet", "arrays", "table", "archive"]


def listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def rising(bounds: Range) -> Range:
    if bounds[0] >= bounds[1]:
        raise ValueError("Input should be [black, white], in rising order")
    return bounds


def _any_crop(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validate(value)
    except ValidationError:
        raise ValueError("Input should be center, pad, none, or the side of a centred square in pixels") from None


def _text_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError("Input should be a text encoding, such as utf-8, cp1252 or shift-jis") from None
    return name


def is_word(key: str, text: str) -> bool:
    """Whether a value of `labels` or `test` is a rule or a split's name. All others are paths."""
    return text.lower() in LABEL_RULES if key == "labels" else bool(re.fullmatch(r"[\w -]+", text))


def _word_or_path(value: Any, info: ValidationInfo) -> Any:
    if isinstance(value, str) and is_word(str(info.field_name), value):
        return value.lower()
    return str(Path(value).expanduser().resolve()) if isinstance(value, str | Path) else value


Column = Annotated[str, BeforeValidator(lambda value: str(value) if type(value) is int else value)]


class Reading(Frozen):
    """How a source's files become labelled uint8 images of one shape. None is decided from the data."""

    size: Annotated[int, Field(ge=4, le=MAX_SIZE), NUMBER] | None = None
    channels: Annotated[Literal[1, 3], NUMBER] | None = None
    crop: Annotated[Count | Literal["center", "pad", "none"], ANY_CASE, WrapValidator(_any_crop)] | None = None
    """The side of a centred square in source pixels, the largest such square, black bars, or no crop."""
    range: Annotated[Range, AfterValidator(rising)] | None = None
    """The stored values that stand for black and for white."""
    force_range: bool | None = None
    """Takes `range` even if it clamps much, or the values fill another range."""
    layout: Annotated[Literal["hwc", "chw"], ANY_CASE] | None = None
    alpha: bool | None = None
    """Whether a fourth band is transparency. If not, it is left out."""
    format: Annotated[Format, ANY_CASE] | None = None
    labels: Annotated[str, BeforeValidator(_word_or_path)] | None = None
    """A table's path; `names` for those of the folders or files; or `none`."""
    label_column: Column | None = None
    image_column: Column | None = None
    test: Annotated[str, BeforeValidator(_word_or_path)] | None = None
    """A path, a split's name, or `none`."""
    encoding: Annotated[str, AfterValidator(_text_encoding)] | None = None

    def path_of(self, key: Literal["labels", "test"]) -> Path | None:
        value = getattr(self, key)
        return None if value is None or is_word(key, value) else Path(value)


class DataSpec(Reading):
    name: str
    path: Path | None = None
    classes: Annotated[tuple[StrictInt | StrictStr, ...], Field(min_length=1), BeforeValidator(listed)] | None = None
    limit: Count | None = None
    holdout: Fraction | None = None
    """The share that is held out when the source has no test split; `HOLDOUT` unless given."""
    flip: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_release_0_3(cls, values: Any, info: ValidationInfo) -> Any:
        """Its stored runs have no `flip`, and state the default `holdout` as if the user had."""
        is_old = info.mode == "json" and isinstance(values, dict) and "flip" not in values
        return values | {"holdout": None} if is_old and values.get("holdout") == HOLDOUT else values

    @property
    def reading(self) -> Reading:
        return Reading(**self.model_dump(include=set(Reading.model_fields)))
