"""`bench run --estimate` beside what the same grids then take: time, the workers' memory, and disk."""

import re
from collections.abc import Iterator
from pathlib import Path

import click
from measuring import BENCH, measure, print_table, scratch

GRIDS = {
    "Points": """
        variants: [nsgan, wgan-gp, unrolled, pacgan]
        datasets: [ring8, grid25]
        batch_sizes: 128
        steps: [500, 1500]
        seeds: [0, 1]""",
    "Images, scored by the classifier": """
        variants: [lsgan, r1, began, {name: sngan, conditioning: projection, addons: [lecam]}]
        datasets: [fashion-mini]
        batch_sizes: [32, 128]
        epochs: 4
        train: {width: 16}
        evaluate: {features: classifier, samples: 2000, every: 2 epochs}""",
    "Modern networks": """
        variants: [r3gan, {name: progan, per_stage: 3000}, vae, sagan]
        datasets: [{name: fashion-mini, size: 16}]
        batch_sizes: 32
        images: 10000
        train: {width: 16}
        evaluate: {metrics: [sfd, swd], samples: 1000}""",
}
UNITS = {"kB": 1e-3, "MB": 1, "GB": 1e3}


def megabytes(name: str, output: str) -> float:
    number, unit = re.findall(rf"{name}: about .*?([\d.]+) (\wB)(?: on|$)", output, re.MULTILINE)[0]
    return float(number) * UNITS[unit]


def rows(folder: Path) -> Iterator[list[str]]:
    for index, (title, text) in enumerate(GRIDS.items()):
        (grid := folder / f"{index}.yaml").write_text(re.sub(r"\n +", "\n", text))
        command = *BENCH, "run", "--grid", grid, "--out", (out := folder / str(index))
        estimate, real = measure(*command, "--estimate"), measure(*command, memory=True)
        hours, minutes, seconds = map(int, re.findall(r"Time: about (\d+):(\d+):(\d+)", estimate.output)[0])
        disk = sum(path.stat().st_size for path in out.rglob("*") if path.is_file()) / 1e6
        pairs = [
            (3600 * hours + 60 * minutes + seconds, real.seconds),
            (megabytes("Memory", estimate.output), 1000 * real.peak_gb),
            (megabytes("Disk", estimate.output), disk),
        ]
        yield [title, f"{estimate.seconds:.0f}", *(f"{a:,.0f} / {b:,.0f} ({a / b - 1:+.0%})" for a, b in pairs)]


@click.command(help=__doc__)
def main() -> None:
    with scratch() as folder:
        print_table(["Grid", "Estimating, s", "Seconds", "Memory, MB", "Disk, MB"], rows(folder))


if __name__ == "__main__":
    main()
