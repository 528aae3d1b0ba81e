"""`bench sample`: files of samples from a run's stored generator."""

from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from bench.errors import InputError
from bench.runner.job import read_settings
from bench.runner.sampling import EVALUATION_SEED, Sampler
from bench.runner.sheets import to_picture
from bench.store.run_folder import RunFolder


def export_samples(
    run: Path, count: int, out: Path, d_steps: int | None, seed: int | None, device: torch.device
) -> int:
    """Without a seed, these are the samples that the run was scored on. Returns the generator's update."""
    folder = RunFolder(run)
    if not folder.settings.is_file() and not folder.record.is_file():
        raise InputError(f"{run}: not a run's folder; those are RESULTS/runs/RUN_ID, with the ids of results.parquet")
    stored = sorted(folder.read().snapshots)
    if not stored or d_steps not in (None, *stored):
        raise InputError(f"{run}: has no such generator; it has those of discriminator updates {stored}")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out}: is not empty, and old files would be scored along with the new; choose another --out")
    settings, d_steps = read_settings(folder), d_steps or stored[-1]
    generator = settings.generator(folder, d_steps, device)
    batches = Sampler(generator, settings.spec, device).batches(count, EVALUATION_SEED if seed is None else seed)
    out.mkdir(parents=True, exist_ok=True)
    if settings.spec.kind == "points":
        np.savetxt(out / "points.csv", np.concatenate(list(batches)), "%.9g", ",", header="x,y", comments="")
        return d_steps
    images = (image for batch in batches for image in batch)
    for index, image in enumerate(tqdm(images, total=count, unit=" images", leave=False, delay=2, disable=None)):
        to_picture(image).save(out / f"{index:07}.png")
    return d_steps
