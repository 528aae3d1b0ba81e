"""pytorch-fid's statistics files: `mu` and `sigma` in an `.npz`. Ours also say which weights made them."""

from pathlib import Path
from typing import NoReturn

import numpy as np

from bench.data.formats import arrays as stacks
from bench.data.formats.containers import open_arrays
from bench.errors import InputError
from bench.files import atomic
from bench.metrics.features.extractor import Extractor
from bench.metrics.features.weights import DIMENSIONS
from bench.metrics.frechet import Moments
from bench.metrics.samples import SampleSet
from bench.store.protocol import is_standard

KEYS = ("mu", "sigma", "features", "weights", "samples")


def holds_statistics(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() == ".npz" and {"mu", "sigma"} <= set(open_arrays(path))


def holds_only_statistics(path: Path) -> bool:
    """The reference files of ADM (guided-diffusion) also hold a sample of the images."""
    return holds_statistics(path) and not stacks.count([str(path)])


class Statistics(SampleSet):
    """A set of which only the moments are known. Its count is 0 if the file does not give it."""

    def __init__(self, path: Path, notes: list[str]) -> None:
        self._path, self._notes = path, notes
        self._arrays = {key: array.whole() for key, array in open_arrays(path).items() if key in KEYS}
        super().__init__(int(self._arrays.get("samples", [0])[0]), self._refuse)

    def _refuse(self) -> NoReturn:
        raise InputError(f"{self._path}: holds statistics, which give only fid; other metrics need the images")

    def moments(self, extractor: Extractor) -> Moments:
        return self.once("moments", lambda: self._checked(extractor))

    def _checked(self, extractor: Extractor) -> Moments:
        path, arrays = self._path, self._arrays
        features = str(arrays.get("features", ["inception"])[0])
        weights = str(arrays.get("weights", [extractor.weights])[0])
        if (features, weights) != (extractor.name, extractor.weights):
            made = f"{features} (weights {weights[:8]})" if "weights" in arrays else "inception, as far as it tells"
            raise InputError(f"{path}: made with {made}, not with {extractor.name} (weights {extractor.weights[:8]})")
        mean, covariance = arrays["mu"], arrays["sigma"]
        size = mean.size if "features" in arrays else DIMENSIONS[features]
        if mean.shape != (size,) or covariance.shape != (size, size):
            raise InputError(
                f"{path}: mu and sigma have shapes {mean.shape} and {covariance.shape}, for {size} features"
            )
        if not all(array.dtype.kind == "f" and np.isfinite(array).all() for array in (mean, covariance)):
            raise InputError(f"{path}: mu and sigma must hold finite floats")
        if "weights" not in arrays and not is_standard(features, weights):
            self._notes.append(f"{path} does not name its weights; the score holds only if they were those given here")
        return Moments(mean.astype(np.float64), covariance.astype(np.float64))


def write_statistics(path: Path, samples: SampleSet, extractor: Extractor) -> None:
    moments = samples.moments(extractor)
    with atomic(path) as partial:
        origin = {"features": extractor.name, "weights": extractor.weights, "samples": samples.count}
        np.savez_compressed(partial, mu=moments.mean, sigma=moments.covariance, **origin)  # type: ignore[arg-type]
