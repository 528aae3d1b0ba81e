"""Options that several commands share."""

from pathlib import Path

import click

PATH = click.Path(path_type=Path)
COUNT = click.IntRange(min=1)
COUNT.name = "n"

grid = click.option(
    "--grid",
    required=True,
    metavar="FILE",
    help="The YAML file that says what to train, or one from `bench list grids`.",
)
changes = click.option(
    "--set", "changes", multiple=True, metavar="KEY=VALUE", help="Change a grid key, as in train.lr=1e-3; repeatable."
)
devices = click.option("--devices", metavar="LIST", help="cpu, or GPUs such as 0,1. [default: idle GPUs, else cpu]")
threads = click.option("--threads", type=COUNT, help="Threads to use. [default: all cores]")
features = click.option("--features", metavar="NAME", help="The network for FID: inception, dinov2, classifier, ...")
weights = click.option("--weights", type=PATH, metavar="FILE", help="A local weights file for the features.")
metrics = click.option("--metrics", metavar="LIST", help="Such as fid,kid; see `bench list metrics`.")
