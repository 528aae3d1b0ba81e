"""Options that several commands share."""

from pathlib import Path

import click

PATH = click.Path(path_type=Path)
COUNT = click.IntRange(min=1)

grid = click.option("--grid", required=True, metavar="FILE", help="A grid file, or the name of a shipped one.")
changes = click.option(
    "--set", "changes", multiple=True, metavar="KEY=VALUE", help="Change a grid key, as in train.lr=1e-3; repeatable."
)
devices = click.option("--devices", metavar="LIST", help="cpu, or GPUs such as 0,1. [default: idle GPUs, else cpu]")
threads = click.option("--threads", type=COUNT, help="Threads to use. [default: all cores]")
features = click.option("--features", metavar="NAME", help="Such as inception, dinov2 or classifier.")
weights = click.option("--weights", type=PATH, metavar="FILE", help="A local weights file for the features.")
metrics = click.option("--metrics", metavar="LIST", help="Such as fid,kid; see `bench list metrics`.")
