"""The error that means "fix your input", and the wording that such errors share."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message names the place, the cause and the remedy; commands exit with status 2."""


def unknown(kind: str, name: object, valid: Iterable[str]) -> str:
    """Say that `name` is no valid `kind`, with the nearest valid name and all the others."""
    names = sorted(valid)
    typed = str(name).lower()
    swapped = [each for each in names if sorted(each) == sorted(typed)]
    nearest = swapped or difflib.get_close_matches(typed, names, n=1, cutoff=0.5)
    hint = f"; did you mean '{nearest[0]}'?" if nearest else "."
    return f"unknown {kind} '{name}'{hint} Valid: {', '.join(names)}"


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


class Refused(InputError):
    """A user's code cannot work as it is written."""

    PREFIX = "refused: "

    def __str__(self) -> str:
        return self.PREFIX + super().__str__()
