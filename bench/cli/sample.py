"""`bench sample` and `bench export`: taking a stored generator out of a results folder."""

from pathlib import Path

import click

from bench.cli import options

RUN = click.argument("run", type=options.PATH)
ONLY = click.option(
    "--only",
    multiple=True,
    callback=lambda context, option, conditions: ",".join(conditions),
    metavar="KEY=VALUE,...",
    help="Which run of a results folder, as in variant=wgan,seed=0.",
)
D_STEPS = click.option(
    "--d-steps",
    type=options.COUNT,
    metavar="N",
    help="After N discriminator updates. [default: the last]",
)


@click.command()
@RUN
@ONLY
@click.option("-n", "count", type=click.IntRange(1, 10**7), required=True, metavar="N", help="How many samples.")
@click.option("--out", type=options.PATH, required=True, help="A new or empty folder, or a new .npz file.")
@D_STEPS
@click.option("--seed", type=click.IntRange(0, 2**63 - 1), metavar="N", help="[default: the samples that were scored]")
@click.option("--class", "wanted", metavar="NAME", help="Only this class, if the run was conditional.")
@click.option("--truncation", type=float, metavar="T", help="Keep each value of the noise within ±T; on stylegan2, ψ.")
@options.devices
@options.threads
def sample(
    run: Path,
    only: str | None,
    count: int,
    out: Path,
    d_steps: int | None,
    seed: int | None,
    wanted: str | None,
    truncation: float | None,
    devices: str | None,
    threads: int | None,
) -> None:
    """Write PNG files or an array from a run's generator.

    RUN is a run's folder, or a results folder with --only.
    """
    from bench.runner.export import export_samples
    from bench.runner.hardware import explaining_gpu_errors
    from bench.runner.stored import StoredGenerator
    from bench.schedule.slots import one_device

    with explaining_gpu_errors():
        generator = StoredGenerator.load(run, only, d_steps, one_device(devices, threads))
        export_samples(generator, count, out, seed, wanted, truncation)
    click.echo(
        f"Wrote {count:,} samples to {out}, from the generator after {generator.d_steps:,} discriminator updates"
    )


@click.command()
@RUN
@ONLY
@click.option("--out", type=options.PATH, required=True, metavar="FILE", help="A new .pt2 file.")
@D_STEPS
def export(run: Path, only: str | None, out: Path, d_steps: int | None) -> None:
    """Write a generator that loads with torch alone.

    RUN is a run's folder, or a results folder with --only.
    """
    import torch

    from bench.runner.export import export_generator
    from bench.runner.stored import StoredGenerator

    generator = StoredGenerator.load(run, only, d_steps, torch.device("cpu"))
    about = export_generator(generator, out)
    count = about["batch_size"] or 16
    shape = ", ".join(map(str, (count, *about["noise_shape"])))
    noise = f"torch.randn({shape})" if about["noise"] == "normal" else f"2 * torch.rand({shape}) - 1"
    labels = f", torch.randint({len(about['classes'])}, ({count},))" if about["classes"] else ""
    click.echo(
        f"Wrote {out}, the generator after {generator.d_steps:,} discriminator updates. To use it:\n\n"
        f"    generator = torch.export.load({str(out)!r}).module()\n    samples = generator({noise}{labels})"
        + f"\n\nIt takes batches of exactly {count}."
        * bool(about["batch_size"])
    )
