"""`bench sample`: image files from a stored generator."""

from pathlib import Path

import click

from bench.cli import options


@click.command()
@click.argument("run_dir", type=options.PATH)
@click.option("-n", "count", type=click.IntRange(1, 10**7), required=True, metavar="N", help="How many samples.")
@click.option("--out", type=options.PATH, required=True, metavar="DIR", help="A new or empty folder.")
@click.option("--d-steps", type=options.COUNT, help="Which generator, by its row's d_steps. [default: the last]")
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), help="[default: the noise that scores use]")
@options.devices
@options.threads
def sample(
    run_dir: Path,
    count: int,
    out: Path,
    d_steps: int | None,
    seed: int | None,
    devices: str | None,
    threads: int | None,
) -> None:
    """Write PNG files from a run's generator."""
    from bench.runner.export import export_samples
    from bench.runner.hardware import explaining_gpu_errors
    from bench.schedule.slots import one_device

    with explaining_gpu_errors():
        used = export_samples(run_dir, count, out, d_steps, seed, one_device(devices, threads))
    click.echo(f"Wrote {count:,} samples to {out}, from the generator after {used:,} discriminator updates")
