"""Counts, lists and sentences in plain words."""

from collections.abc import Sequence

MISSING = "–"


def sentences(*texts: str) -> str:
    return " ".join(filter(None, texts))


def counted(count: float, unit: str) -> str:
    return f"{count:,.12g} {unit}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], most: int | None = None) -> str:
    if most is not None and len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
