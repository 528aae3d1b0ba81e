"""Train the same short runs with two commits on this machine, and compare them bit for bit.

It compares run ids, weights, optimiser and random state, and the tables without times, for every variant,
architecture and optimiser, and for `ema`, `decay`, `augment` and `bf16`. NEW defaults to the working tree.
"""

import io
import re
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path

import click
import pandas as pd
from measuring import BENCH, measure, scratch
from safetensors.numpy import load_file

ROOT = Path(__file__).parents[1]
NO_RESULT = "(_seconds|contended|bench_version)$"
GRID = """
variants:
{variants}
  - {{name: nsgan, label: networks, architecture: [{architectures}]}}
  - {{name: began, label: autoencoders, architecture: [{architectures}]}}
  - {{name: nsgan, label: optimisers, optimizer: [adamax, rmsprop, sgd]}}
  - {{name: nsgan, label: ema, ema: 0.9}}
  - {{name: nsgan, label: decay, decay: [linear, cosine, halving], decay_steps: 40}}
  - {{name: nsgan, label: bf16, precision: bf16}}
  - {{name: nsgan, label: wide, architecture: mlp, width: 256}}
  {augment}
datasets: {data}
batch_sizes: 128
epochs: [3, 5]
train: {{width: 4}}
evaluate: {{features: classifier, samples: 64, metrics: [fid, kid, recall, sfd, modes]}}
"""
AUGMENT = "- {name: nsgan, label: augment, augment: [color, translation, cutout]}"


def unpack(commit: str | None, folder: Path) -> Path:
    """A folder from which `bench` is imported as that commit has it."""
    if commit:
        archive = subprocess.run(["git", "-C", ROOT, "archive", commit, "bench", "variants"], capture_output=True)
        if archive.returncode:
            raise click.ClickException(archive.stderr.decode())
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
            files.extractall(folder, filter="data")
    else:
        for part in ("bench", "variants"):
            shutil.copytree(ROOT / part, folder / part)
    (folder / "variants").rename(folder / "bench" / "variants")
    return folder


def environment_of(code: Path) -> dict[str, str]:
    return {"PYTHONPATH": str(code), "BENCH_CACHE": str(code.parent / "cache"), "PYTHONSAFEPATH": "1"}


def bench(code: Path, *arguments: object) -> str:
    return measure(*BENCH, *arguments, environment=environment_of(code)).output


def grids(code: Path) -> dict[str, str]:
    def names(kind: str) -> list[str]:
        return re.findall(r"^[a-z]\S*", bench(code, "list", kind), re.MULTILINE)

    variants = "\n".join(f"  - {name}" for name in names("variants"))
    keys = {"variants": variants, "architectures": ", ".join(names("architectures"))}
    return {
        "images": GRID.format(**keys, augment=AUGMENT, data="{name: fashion-mini, limit: 640, size: 16}"),
        "points": GRID.format(**keys, augment="", data="{name: ring8, limit: 640}"),
    }


def table_differences(old: Path, new: Path, ignored: str) -> Iterator[str]:
    """A column that only NEW has is no difference."""
    for name in ("results", "scores", "history"):
        before, after = (pd.read_parquet(folder / f"{name}.parquet") for folder in (old, new))
        if len(before) != len(after):
            yield f"{name}: {len(before)} rows, then {len(after)}"
            continue
        for column in (column for column in before if not re.search(ignored, f"{name}.{column}")):
            if column not in after:
                yield f"{name}.{column}: gone"
            elif (other := (before[column] != after[column]) & (before[column].notna() | after[column].notna())).any():
                yield f"{name}.{column}: {', '.join(before.variant_arm[other].unique())}"


def tensor_differences(old: Path, new: Path) -> Iterator[str]:
    for run in pd.read_parquet(old / "results.parquet").drop_duplicates("run_id").itertuples():
        for path in sorted(old.glob(f"runs/{run.run_id}/*/*.safetensors")):
            if not (twin := new / path.relative_to(old)).exists():
                yield f"{run.variant_arm}: no {path.parent.name}/{path.name}"
                continue
            before, after = load_file(path), load_file(twin)
            before.pop("clocks", None)
            if names := [
                name for name in before if name not in after or before[name].tobytes() != after[name].tobytes()
            ]:
                yield f"{run.variant_arm}: {path.parent.name}/{path.name}: {len(names)} tensors, such as {names[0]}"


@click.command(help=__doc__)
@click.argument("old")
@click.argument("new", required=False)
@click.option(
    "--ignore", multiple=True, metavar="REGEX", help="Columns that are meant to differ, such as results.d_auc."
)
def main(old: str, new: str | None, ignore: tuple[str, ...]) -> None:
    differences, runs = [], 0
    with scratch() as folder:
        codes = unpack(old, folder / "old"), unpack(new, folder / "new")
        for name, text in grids(codes[0]).items():
            (grid := folder / f"{name}.yaml").write_text(text)
            for code in codes:
                bench(code, "run", "--grid", grid, "--out", code / name, "--devices", "cpu", "--threads", 1)
            outs = [code / name for code in codes]
            found = [*table_differences(*outs, "|".join([NO_RESULT, *ignore])), *tensor_differences(*outs)]
            differences += [f"{name}: {line}" for line in found]
            runs += len(list(outs[0].glob("runs/*")))
    click.echo("\n".join([*differences, f"Runs: {runs}; differences: {len(differences)}"]))
    sys.exit(bool(differences))


if __name__ == "__main__":
    main()
