"""What can be seen to be wrong in a user's code without running it: idle methods, and statistics' names."""

import ast
import difflib
import inspect
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, cast

from bench.errors import InputError
from bench.plugins.addon import EFFECTS, AddOn, has
from bench.plugins.sources import naming_errors
from bench.plugins.variant import Phase, Variant
from bench.store.code import is_file, read_code
from bench.store.schema import TAKEN_IN_HISTORY

HOOKS = (
    *("__init__", "networks", "scores", "after_epoch", "head_start", "objection"),
    *("noise_shape", "sample", "evaluations", "stages", "enter", "prepare"),
)
"""The harness calls these and `phases`, whatever the phases are."""
METHODS = [name for name, value in vars(Variant).items() if inspect.isfunction(value) and not name.startswith("_")]


def name_objections(names: Collection[str], updated: Collection[str]) -> Iterator[str]:
    """A statistic may stand in for the logged loss of a network that its phase updates."""
    for name in sorted(TAKEN_IN_HISTORY.intersection(names) - {f"{network}_loss" for network in updated}):
        yield f"the statistic `{name}` has the name of a column that gan-bench fills; rename it, as `own_{name}`"


def _mentions(node: ast.AST, inside: str = "") -> Iterator[str]:
    """Every name that could call a method, apart from that of the function that it stands in."""
    inside = node.name if isinstance(node, ast.FunctionDef) else inside
    name = getattr(node, "attr", None) or getattr(node, "id", None) or getattr(node, "value", None)
    if isinstance(name, str) and name != inside:
        yield name
    for child in ast.iter_child_nodes(node):
        yield from _mentions(child, inside)


@cache
def _mentioned_in(path: Path, kind: object) -> frozenset[str]:
    """Also refuses the statistics that the files name in so many words. An edited file gives a new `kind`."""
    trees = read_code(path).trees
    for file, tree in trees.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] == "Loss":
                for objection in name_objections([keyword.arg or "" for keyword in node.keywords], ["d", "g"]):
                    raise InputError(f"{file}:{node.lineno}: {objection}")
    return frozenset(name for tree in trees.values() for name in _mentions(tree))


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in (constant for constant in code.co_consts if isinstance(constant, CodeType)):
        yield from _names_in(inner)


def _reachable(variant: type[Variant], names: Iterable[str]) -> set[str]:
    """These names, and all that the methods of those names may call. It errs towards too many."""
    waiting, reached = list(names), set[str]()
    while waiting:
        if (name := waiting.pop()) not in reached:
            reached.add(name)
            methods = [inspect.unwrap(vars(base)[name]) for base in variant.__mro__ if name in vars(base)]
            waiting += [each for m in methods if isinstance(m, FunctionType) for each in _names_in(m.__code__)]
    return reached


def _check_methods(variant: Variant, phases: Sequence[Phase], path: Path) -> None:
    kind, running = type(variant), [phase for phase in phases if phase.repeats]
    shipped = [base for base in kind.__mro__ if base.__module__.startswith("bench.")]
    own = [base for base in kind.__mro__ if base.__module__.partition(".")[0] not in ("bench", "torch", "builtins")]
    called = {getattr(each, "__name__", "") for phase in running for each in (phase.loss, phase.after)}
    for name in sorted(called & {"d_loss", "g_loss"}):
        if getattr(kind, name) is vars(Variant)[name]:
            raise InputError(f"{path.name} has no `{name}`")
    used = _reachable(kind, {*HOOKS, *called} | _mentioned_in(path, cast(Hashable, kind)) - {"phases"})
    methods = {name for base in own for name, value in vars(base).items() if inspect.isfunction(value)}
    for name in sorted(methods - used - {"phases"}):
        if any(name in vars(base) for base in shipped):
            calls = ", ".join(f"`{name}`" for name in sorted(called - {""}))
            raise InputError(
                f"{path.name} overrides `{name}`, which would never run, as its phases call only {calls}; "
                "override one of those, or `phases`"
            )
        if near := difflib.get_close_matches(name, METHODS, 1, 0.85):
            raise InputError(f"{path.name} defines `{name}`, which nothing calls; did you mean `{near[0]}`?")


def checked_variant(
    name: str, kind: type[Variant], options: dict[str, Any], d_steps: int
) -> tuple[Variant, list[Phase]]:
    with naming_errors(Path(name)):
        phases = (variant := kind(**options)).phases(d_steps)
    if is_file(name):
        _check_methods(variant, phases, Path(name))
    return variant, phases


def _check_parameters(path: Path, kind: type[AddOn], method: str) -> None:
    names = list(inspect.signature(getattr(AddOn, method)).parameters)
    try:
        inspect.signature(getattr(kind, method)).bind(*names)
    except TypeError:
        raise InputError(f"{path.name}: write `def {method}({', '.join(names)})`, with those parameters") from None


def checked_addon(name: str, kind: type[AddOn], options: dict[str, Any]) -> AddOn:
    path = Path(name)
    with naming_errors(path):
        addon = kind(**options)
    if is_file(name):
        known = [method for method, value in vars(AddOn).items() if inspect.isfunction(value)]
        used = {*known, *_mentioned_in(path, cast(Hashable, kind))}
        for method in sorted(
            each for each, value in vars(kind).items() if inspect.isfunction(value) and each not in used
        ):
            if near := ["d_term"] if method == "d_loss" else difflib.get_close_matches(method, known, 1, 0.8):
                raise InputError(f"{path.name} defines `{method}`, which nothing calls; did you mean `{near[0]}`?")
        for method in (each for each in known if has(addon, each)):
            _check_parameters(path, kind, method)
    if not has(addon, *EFFECTS):
        raise InputError(f"the add-on {path.name} would do nothing; write `d_term`, `g_term` or `augment`")
    if addon.interval > 1 and not has(addon, "d_term", "g_term"):
        raise InputError(f"the add-on {path.name} has an `interval`, which only `d_term` and `g_term` follow")
    return addon
