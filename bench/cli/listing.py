"""`bench list`: the names that a grid can use."""

import inspect
import json
import sys
from collections.abc import Iterator, Mapping

import click
from pydantic_core import to_jsonable_python

Entries = Iterator[tuple[str, str]]


def _headline(thing: type) -> str:
    return " ".join(str(inspect.getdoc(sys.modules[thing.__module__])).partition("\n\n")[0].split())


def _shown(settings: Mapping[str, object]) -> str:
    plain = to_jsonable_python(dict(settings))
    return ", ".join(f"{key}: {json.dumps(value)}" for key, value in plain.items()).replace('"', "")


def _described(name: str, kind: type) -> Entries:
    from bench.plugins.options import options_model

    yield name, _headline(kind)
    own = getattr(kind, "default_architecture", None)
    settings = {"architecture": own} if own else {}
    if settings := settings | {**getattr(kind, "defaults", {}), **options_model(kind)().model_dump()}:
        yield "", f"  {_shown(settings)}"
    for place, attribute in ((own, "architecture_defaults"), ("points", "point_defaults")):
        if further := getattr(kind, attribute, None):
            yield "", f"  on {place}: {_shown(further)}"


def _variants() -> Entries:
    from bench.plugins.catalog import shipped_variants, variant_class
    from bench.plugins.settings import Training

    yield "(all)", f"{_shown(Training().model_dump() | {'latent': None})} (null: by the architecture, or unset)"
    for name in shipped_variants():
        yield from _described(name, variant_class(name))


def _addons() -> Entries:
    from bench.plugins.catalog import addon_class, shipped_addons

    for name in shipped_addons():
        yield from _described(name, addon_class(name))


def _datasets() -> Entries:
    from bench.data.catalog import KNOWN_DATASETS
    from bench.data.mixtures import MIXTURES

    for name, named in KNOWN_DATASETS.items():
        size = f"; {sum(remote.size for remote in named.remotes) / 1e6:,.0f} MB to download" if named.remotes else ""
        yield name, f"{named.about}; {named.counts[0]:,} training images of {'x'.join(map(str, named.shape))}{size}"
    yield from ((name, mixture.about) for name, mixture in MIXTURES.items())


def _architectures() -> Entries:
    from bench.nets import ARCHITECTURES

    for name, kinds in ARCHITECTURES.items():
        yield from _described(name, next(iter(kinds.values())))


def _metrics() -> Entries:
    from bench.store.metrics import METRICS

    yield from ((name, metric.about) for name, metric in METRICS.items())


def _grids() -> Entries:
    from bench.grid.shipped import shipped_grids

    for name, path in shipped_grids().items():
        yield name, path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")


_LISTS = {
    "variants": _variants,
    "addons": _addons,
    "datasets": _datasets,
    "architectures": _architectures,
    "metrics": _metrics,
    "grids": _grids,
}


@click.command("list")
@click.argument("kind", type=click.Choice(list(_LISTS), case_sensitive=False))
def list_names(kind: str) -> None:
    """Show the names that a grid can use."""
    entries = list(_LISTS[kind]())
    width = max(len(name) for name, _ in entries) + 2
    for name, text in entries:
        click.echo(f"{name:<{width}}{text}")
