"""`bench data`: what was understood of a data set."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from bench.cli import options
from bench.errors import InputError

RANGE: dict[str, Any] = {"type": (float, float), "metavar": "BLACK WHITE"}
_READING = (
    click.option("--size", type=int, help="Crop and resize to this side."),
    click.option("--crop", help="center, pad, none, or the side of a centred square."),
    click.option("--channels", type=int, help="1 or 3."),
    click.option("--range", **RANGE, help="The stored values that stand for black and white."),
    click.option("--force-range", is_flag=True, default=None, help="Take a range that does not seem to fit."),
    click.option("--layout", help="hwc or chw, for arrays whose shape does not tell."),
    click.option("--alpha", type=bool, help="Whether a fourth band is transparency: true or false."),
    click.option("--format", help="Which files are the data: images, arrays, parquet, table, idx, archive, ..."),
    click.option("--labels", metavar="FILE", help="A table of file names and classes; or names, or none."),
    click.option("--label-column", metavar="NAME", help="The column or array that holds the classes."),
    click.option("--image-column", metavar="NAME", help="The column or array that holds the images."),
    click.option("--test", metavar="PATH|SPLIT", help="The images to hold out; none for a seeded share."),
    click.option("--encoding", help="Of text files that are not Unicode, such as cp1252."),
)


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_READING):
        command = option(command)
    return command


@click.command()
@click.argument("source", metavar="PATH|NAME")
@click.option("--out", type=options.PATH, metavar="SHEET.png", help="Draw a sheet of the images, by class.")
@click.option("--path", type=options.PATH, help="A local copy of the data set NAME.")
@reading_options
@click.option("--classes", metavar="LIST", help="Keep these classes, such as cat,dog.")
@click.option("--limit", type=int, help="Keep a seeded random subset of the training images.")
@click.option("--holdout", type=float, help="The share to hold out when there is no test split. [default: 0.1]")
@click.option("--flip", is_flag=True, help="Mirror training images at random.")
def data(source: str, out: Path | None, path: Path | None, classes: str | None, **keys: Any) -> None:
    """Show how a path or a data set's name is read. The options are the data keys of a grid."""
    from bench.data.description import describe_in_full
    from bench.data.prepare import locate, prepare
    from bench.data.spec import DataSpec
    from bench.settings import validated

    if out and out.suffix.lower() != ".png":
        raise InputError(f"{out}: the sheet needs a file that ends in .png")
    name, path = (source, path.resolve()) if path else locate(source)
    kept = classes and [each.strip() for each in classes.split(",")]
    dataset = prepare(validated(DataSpec, name=name, path=path, classes=kept, **keys))
    click.echo("\n".join(describe_in_full(dataset)))
    if out:
        from bench.data.sheet import write_class_sheet

        write_class_sheet(dataset, out)
        click.echo(f"Sheet:     {out}")
