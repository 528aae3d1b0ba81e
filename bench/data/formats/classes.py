"""Stored values as classes: which column holds them, and whether they are classes at all."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from bench.data.source import Labels, listing
from bench.errors import InputError, unknown

LABEL_NAMES = (
    *("label", "labels", "finelabel", "class", "target", "y", "digit", "category"),
    *("classname", "labelname", "classid", "labelid", "classlabel", "categoryid", "cls"),
)
FILE_NAMES = (
    *("filename", "file", "filepath", "path", "imagepath", "imagefile", "imagename", "image", "img", "fname"),
    *("imageid", "name", "id"),
)
TITLES = {*FILE_NAMES, *LABEL_NAMES}
SPLIT_NAMES = ("split", "set", "subset", "partition", "usage", "datasetsplit", "dataset")
NO_VALUE = re.compile(r"NaN|nan|-?inf|#?[Nn]/[Aa]|NULL|<NA>|#[A-Z/0]+[!?]")


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).lower())


def columns_called(names: Iterable[str], known: Sequence[str]) -> list[str]:
    """In the order of `known`."""
    return sorted((name for name in names if plain_name(name) in known), key=lambda name: known.index(plain_name(name)))


def stated_column(place: object, key: str, wanted: str, names: Iterable[str]) -> str:
    names = list(names)
    if found := [wanted] * (wanted in names) or columns_called(names, [plain_name(wanted)]):
        return found[0]
    raise InputError(f"{place}: {unknown(f'`{key}`', wanted, names[:50])}")


def same_classes(first: Labels, second: Labels) -> bool:
    """Whether two lists of labels differ only in what they call the classes."""
    return len(first) == len(second) and len(set(first)) == len(set(second)) == len({*zip(first, second, strict=True)})


def only_labels(place: object, columns: Mapping[str, Labels]) -> str:
    """The first of some columns that may each be the label, if the choice changes no class."""
    first, *others = columns
    if not all(same_classes(columns[first], columns[other]) for other in others):
        raise InputError(f"{place}: several label columns ({listing(columns)}); set `label_column` to one")
    return first


def check_decoded(place: object, text: str) -> None:
    if "\ufffd" in text:
        raise InputError(
            f"{place}: '{text}' is not in the expected encoding, and its letters have a reading in each of cp1252, "
            "cp1250 and others; set `encoding` (Excel in western languages writes cp1252), or save the file as UTF-8"
        )


def cell_label(place: object, text: str) -> str:
    """A table's cell as a class name."""
    check_decoded(place, text)
    if not (text := " ".join(unicodedata.normalize("NFKC", text).strip("\0").split())):
        raise InputError(f"{place}: the label is empty")
    if NO_VALUE.fullmatch(text):
        raise InputError(
            f"{place}: the label is '{text}', which stands for a missing value; give one, or remove the row"
        )
    return re.sub(r"^(-?\d+)[.,]0*$", r"\1", text)


def are_measurements(labels: Labels) -> bool:
    """Fractions that seldom repeat, such as angles or ages."""
    distinct = set(labels)
    return 2 * len(distinct) > len(labels) and any(
        re.fullmatch(r"-?\d*[.,]0*[1-9]\d*(e-?\d+)?", f"{x}") for x in distinct
    )


def array_labels(array: np.ndarray) -> list[str] | None:
    """A class per row. Of matrices, only one-hot rows are classes: not several findings, or a column per factor."""
    array = array.reshape(len(array), -1) if array.size else array.reshape(0, 1)
    if array.dtype.kind not in "biufSUO" or (array.dtype.kind == "f" and not np.isfinite(array).all()):
        return None
    if array.shape[1] > 1:
        one_hot = array.dtype.kind in "biuf" and ((array == 0) | (array == 1)).all() and (array.sum(1) == 1).all()
        return list(map(str, array.argmax(1).tolist())) if one_hot else None
    values = (
        int(value) if isinstance(value, float) and value.is_integer() else value for value in array[:, 0].tolist()
    )
    labels = [value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value) for value in values]
    return None if are_measurements(labels) else labels


def no_classes(name: object) -> str:
    return f"no labels, as {name} does not give each image one class"
