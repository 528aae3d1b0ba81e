"""`bench data`: what was understood of a data set."""

from pathlib import Path

import click


@click.command()
@click.argument("source")
def data(source: str) -> None:
    """Show how a path or a data set's name is read."""
    from bench.data.prepare import prepare
    from bench.data.spec import DataSpec

    path = Path(source).resolve() if Path(source).exists() else None
    dataset = prepare(DataSpec(name="" if path else source, path=path))
    click.echo("\n".join([f"{dataset.train_count:,} {dataset.kind} of shape {dataset.shape}", *dataset.notes]))
