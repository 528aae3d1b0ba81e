"""`bench list`: the names that a grid can use."""

import inspect
import json
import sys
from collections.abc import Iterator

import click

Entries = Iterator[tuple[str, str]]


def _headline(thing: type) -> str:
    return " ".join(str(inspect.getdoc(sys.modules[thing.__module__])).partition("\n\n")[0].split())


def _variants() -> Entries:
    from bench.plugins.catalog import shipped_variants, variant_class
    from bench.plugins.settings import Training
    from bench.plugins.variant import options_model

    def shown(settings: dict[str, object]) -> str:
        return ", ".join(f"{key}: {json.dumps(value)}" for key, value in settings.items()).replace('"', "")

    yield "(all)", f"{shown(Training().model_dump())} (null: the architecture's own)"
    for name in shipped_variants():
        variant = variant_class(name)
        yield name, _headline(variant)
        if settings := {**variant.defaults, **options_model(variant)().model_dump()}:
            yield "", f"  {shown(settings)}"
        if variant.point_defaults:
            yield "", f"  on points: {shown(dict(variant.point_defaults))}"


def _datasets() -> Entries:
    from bench.data.catalog import KNOWN_DATASETS
    from bench.data.mixtures import MIXTURES

    for name, named in KNOWN_DATASETS.items():
        size = f"; {sum(remote.size for remote in named.remotes) / 1e6:,.0f} MB to download" if named.remotes else ""
        yield name, f"{named.about}; {named.counts[0]:,} training images of {'x'.join(map(str, named.shape))}{size}"
    yield from ((name, mixture.about) for name, mixture in MIXTURES.items())


def _architectures() -> Entries:
    from bench.nets import ARCHITECTURES

    yield from ((name, _headline(next(iter(kinds.values())))) for name, kinds in ARCHITECTURES.items())


def _metrics() -> Entries:
    from bench.store.metrics import METRICS

    yield from ((name, metric.about) for name, metric in METRICS.items())


def _grids() -> Entries:
    from bench.grid.shipped import shipped_grids

    for name, path in shipped_grids().items():
        yield name, path.read_text(encoding="utf-8").partition("\n")[0].lstrip("# ")


_LISTS = {
    "variants": _variants,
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
