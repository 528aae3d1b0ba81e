"""Samples and generators that were made elsewhere, checked against a data set and scored as a run's samples are."""

import inspect
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
import torch
from pydantic import AfterValidator, BeforeValidator
from torch import Tensor, nn

from bench.data.dataset import DATA_SEED, Dataset, DatasetInfo, Subset
from bench.data.formats.containers import open_arrays
from bench.data.pictures import shaping_for_scores
from bench.data.prepare import open_spec, prepare
from bench.data.source import Source, listing
from bench.data.spec import DataSpec, Range, Reading, listed, rising
from bench.errors import InputError, first_line, unknown
from bench.files import digest, file_sha256
from bench.metrics.evaluation import Evaluation
from bench.metrics.features.weights import read_state
from bench.metrics.samples import SampleSet
from bench.plugins.settings import Size, Training
from bench.plugins.sources import naming_errors, user_module
from bench.runner.evaluator import compute_metrics
from bench.runner.sampling import BATCH, Sampler, Samples, evaluating
from bench.runner.sheets import write_sheet
from bench.settings import ANY_CASE, Frozen
from bench.store.code import read_code
from bench.store.metrics import UNTRAINED
from bench.store.outside import OutsideRecord, folder_of
from bench.store.plan import PlannedOutside
from bench.store.protocol import MetricRequest, Score
from bench.train.settings import RunSpec
from bench.train.trainer import to_device
from bench.version import VERSION

WRAPPERS = "module.", "_orig_mod."
"""What `DataParallel` and `torch.compile` put before each weight's name."""
FAR_OUTSIDE, MOST_FAR_OUTSIDE = 1.25, 0.05
_Trial = tuple[Sampler, tuple[int, ...], object]
"""With the shape of the noise, and what the generator made of a first batch."""


@dataclass(frozen=True)
class FileSampler:
    """Samples from files, in a seeded random order."""

    samples: Subset
    device: torch.device

    def labels(self, count: int) -> None:
        return None

    def stream(self, count: int) -> SampleSet:
        return SampleSet.of(self.samples.part(0, count))

    def few(self, count: int, labels: np.ndarray | None = None) -> np.ndarray:
        return self.samples[:count]


@dataclass(frozen=True)
class Opened:
    content: str
    """A hash of all that decides its samples."""
    sampler: Samples
    about: str
    count: float = math.inf
    parameters: int | None = None

    def id_on(self, data_hash: str) -> str:
        return digest(self.content, data_hash)


def _shape(shape: tuple[int, ...]) -> str:
    return f"{shape[1]}x{shape[2]} with {shape[0]} channel{'s' * (shape[0] != 1)}" if len(shape) == 3 else str(shape)


class OutsideSamples(Reading):
    """Images are read as data is, but never resized unless the entry gives `size`."""

    kind: ClassVar[Literal["samples"]] = "samples"
    samples: Path

    def _points(self) -> tuple[str, np.ndarray]:
        is_array = self.samples.suffix.lower() in (".npy", ".npz")
        arrays = open_arrays(self.samples).values() if is_array else ()
        if len(found := [each for each in arrays if each.shape[1:] == (2,) and each.dtype.kind in "fiu"]) != 1:
            raise InputError(f"{self.samples}: the data are points, so give one array of shape (n, 2), as .npy or .npz")
        if not np.isfinite(points := found[0].whole().astype(np.float32)).all():
            raise InputError(f"{self.samples}: some points are NaN or infinite")
        return file_sha256(self.samples), points

    def _images(self, data: DatasetInfo) -> tuple[str, np.ndarray, str]:
        reading = self.model_dump(exclude={"samples"}) | {"labels": "none"}
        with open_spec(spec := DataSpec(name="", path=self.samples, holdout=0, **reading)) as source:
            shaping, sizes = shaping_for_scores(Source(source.train), spec.reading)
        if sizes.sheets:
            raise InputError(f"{sizes}; that is likely a sheet of samples, so remove it")
        if shaping.shape != data.shape:
            keys = {"size": data.shape[1]} if shaping.shape[1:] != data.shape[1:] else {}
            keys |= {"channels": data.shape[0]} if shaping.shape[0] != data.shape[0] else {}
            raise InputError(
                f"its images are {_shape(shaping.shape)}, and the data's are {_shape(data.shape)}. Converting them "
                f"changes their scores; to do so, add `{', '.join(f'{key}: {value}' for key, value in keys.items())}`"
            )
        prepared = prepare(spec.model_copy(update={"size": data.shape[1], "channels": data.shape[0]}))
        return prepared.folder.name, prepared.array[: prepared.train_count], shaping.describe()

    def open(self, data: DatasetInfo, device: torch.device) -> Opened:
        content, array, about = self._images(data) if data.kind == "images" else (*self._points(), "points")
        samples = Subset(array, np.random.default_rng(DATA_SEED).permutation(len(array)))
        return Opened(content, FileSampler(samples, device), f"{len(array):,} samples; {about}", len(array))


class _Adapted(nn.Module):
    """A user's generator as one of ours: from flat noise to images in [-1, 1]."""

    def __init__(self, network: nn.Module, shape: tuple[int, ...], bounds: Range | None) -> None:
        super().__init__()
        self.network, self.shape, self.bounds = network, shape, bounds

    def forward(self, z: Tensor, labels: Tensor | None = None) -> Tensor:
        samples = self.network(z.view(-1, *self.shape), *(() if labels is None else [labels]))
        return 2 * (samples - self.bounds[0]) / (self.bounds[1] - self.bounds[0]) - 1 if self.bounds else samples


class OutsideGenerator(Frozen):
    kind: ClassVar[Literal["generator"]] = "generator"
    generator: Path
    weights: Path
    arguments: dict[str, Any] = {}
    """For the file's class or function."""
    key: str | None = None
    """Of the generator's weights, in a checkpoint that holds more."""
    latent: Annotated[tuple[Size, ...], BeforeValidator(listed)] | None = None
    noise: Annotated[Literal["normal", "uniform"], ANY_CASE] = "normal"
    conditional: bool | None = None
    """Whether it gets labels after the noise. Unless given, it does if its `forward` needs two arguments."""
    range: Annotated[Range, AfterValidator(rising)] | None = None

    @contextmanager
    def _running(self, remedy: str) -> Iterator[None]:
        try:
            with naming_errors(self.generator):
                yield
        except (InputError, RuntimeError, TypeError, ValueError, IndexError) as error:
            raise InputError(f"{first_line(error)}; {remedy}") from None

    def _built(self) -> nn.Module:
        if self.generator.suffix != ".py":
            raise InputError(f"{self.generator}: `generator` is a Python file, and its tensors go under `weights`")
        names = vars(module := user_module(self.generator))
        own = [each for each in names.values() if isinstance(each, type) and each.__module__ == module.__name__]
        own = [each for each in own if issubclass(each, nn.Module)]
        make = next(filter(callable, [names.get("generator"), names.get("Generator"), *own[: len(own) == 1]]), None)
        if make is None:
            raise InputError(f"{self.generator}: name the network's class `Generator`, or return it from `generator()`")
        with torch.random.fork_rng([]), self._running("`arguments` gives the generator's arguments by name"):
            torch.default_generator.manual_seed(DATA_SEED)
            # A grid's keys arrive in lower case.
            spelt = {name.lower(): name for name in inspect.signature(make).parameters}
            network = make(**{spelt.get(key, key): value for key, value in self.arguments.items()})
        if not isinstance(network, nn.Module):
            raise InputError(f"{self.generator}: gives a {type(network).__name__}, where an nn.Module is needed")
        return network

    def _load(self, network: nn.Module) -> None:
        state: Mapping[str, Any] = read_state(self.weights)
        inner = [name for name, value in state.items() if isinstance(value, Mapping)]
        if self.key is not None and self.key not in inner:
            raise InputError(f"{self.weights}: {unknown('key', self.key, inner)}")
        if self.key is None and inner:
            raise InputError(f"{self.weights}: holds {listing(inner, 8)}; give the generator's as `key`")
        state = state if self.key is None else state[self.key]
        for prefix in WRAPPERS * 2:
            if state.keys() != network.state_dict().keys() and all(str(name).startswith(prefix) for name in state):
                state = {name.removeprefix(prefix): value for name, value in state.items()}
        try:
            network.load_state_dict(state)
        except RuntimeError as error:
            cause = " ".join(str(error).split("\n")[1].split())[:200]
            raise InputError(f"{self.weights}: these are not the weights of {self.generator.name}: {cause}") from None

    def _noise_shapes(self, network: nn.Module) -> list[tuple[int, ...]]:
        """Unless given, as wide as the first layer takes. A convolution may want it as a picture of one pixel."""
        layers = (getattr(each, name, None) for each in network.modules() for name in ("in_features", "in_channels"))
        stated = (getattr(network, name, None) for name in ("latent", "latent_dim", "z_dim", "nz"))
        sizes = [size for size in (*stated, *layers) if isinstance(size, int)]
        if not (shape := self.latent or tuple(sizes[:1])):
            raise InputError(f"{self.generator}: give the size of its noise as `latent`")
        return [shape, (*shape, 1, 1)] if len(shape) == 1 else [shape]

    def _check(self, samples: object, data: DatasetInfo) -> None:
        if not isinstance(samples, Tensor) or samples.shape != (BATCH, *data.shape):
            found = _shape(tuple(samples.shape[1:])) if isinstance(samples, Tensor) else f"a {type(samples).__name__}"
            raise InputError(f"its samples are {found}, and the data's are {_shape(data.shape)}")
        if not samples.isfinite().all():
            raise InputError("some of its samples are NaN or infinite")
        if data.kind == "images" and self.range is None:
            low, high = float(samples.min()), float(samples.max())
            if low >= 0 or (samples.abs() > FAR_OUTSIDE).float().mean() > MOST_FAR_OUTSIDE:
                raise InputError(
                    f"its samples span {low:.2f}..{high:.2f}, which does not look like -1..1; "
                    "give the values of black and white, as in `range: [0, 1]`"
                )

    def _class_counts(self, network: nn.Module, data: DatasetInfo) -> tuple[int, ...]:
        parameters = inspect.signature(network.forward).parameters.values()
        needed = sum(each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters)
        if not (needed > 1 if self.conditional is None else self.conditional):
            return ()
        if len(data.kept_classes) < 2:
            raise InputError("it takes labels after its noise, and the data has no classes")
        # Data that has yet to be downloaded has no counts.
        return data.class_counts or (1,) * len(data.kept_classes)

    def _tried(self, network: nn.Module, shape: tuple[int, ...], data: DatasetInfo, device: torch.device) -> _Trial:
        # Of the spec, a sampler needs the noise and the labels; any plain variant and architecture serve for the rest.
        plain: dict[str, Any] = {"variant": "gan", "options": {}, "architecture": "mlp", "batch_size": BATCH, "seed": 0}
        training = Training().model_copy(update={"latent": math.prod(shape), "noise": self.noise})
        counts = self._class_counts(network, data)
        spec = RunSpec(training=training, kind=data.kind, shape=data.shape, class_counts=counts, **plain)
        sampler = Sampler(_Adapted(network, shape, self.range), spec, device)
        with evaluating(device, network), self._running(f"that was with noise of shape {shape}, which `latent` sets"):
            return sampler, shape, sampler.batch(BATCH, sampler.labels(BATCH), 0)

    def _working(self, network: nn.Module, data: DatasetInfo, device: torch.device) -> _Trial:
        errors = []
        for shape in self._noise_shapes(network):
            try:
                return self._tried(network, shape, data, device)
            except InputError as error:
                errors.append(error)
        raise errors[0]

    def open(self, data: DatasetInfo, device: torch.device) -> Opened:
        self._load(network := self._built())
        to_device(network, device)
        sampler, shape, samples = self._working(network, data, device)
        self._check(samples, data)
        settings = self.model_dump(include={"arguments", "key", "noise", "range"}, mode="json")
        code = read_code(self.generator).hash
        content = digest(code, file_sha256(self.weights), settings, shape, sampler.spec.classes)
        about = f"{self.noise} noise of shape {shape}" + ", with labels" * bool(sampler.spec.classes)
        return Opened(content, sampler, about, parameters=sum(map(torch.numel, network.parameters())))


OutsideSource = OutsideSamples | OutsideGenerator
SOURCES: dict[str, type[OutsideSource]] = {"samples": OutsideSamples, "generator": OutsideGenerator}


def measures_of(evaluation: Evaluation, opened: Opened, data: DatasetInfo) -> tuple[MetricRequest, ...]:
    conditional = opened.sampler.labels(1) is not None
    measures = tuple(each for each in evaluation.measures(data, conditional) if each.metric not in UNTRAINED)
    if (needed := max((each.samples for each in measures), default=0)) > opened.count:
        raise InputError(
            f"it has {opened.count:,} samples, and every row is scored on {needed:,}; "
            f"supply more, or set `samples: {opened.count}` under `evaluate`, for all rows alike"
        )
    return measures


def score_outside(
    planned: PlannedOutside, dataset: Dataset, evaluation: Evaluation, results: Path, device: torch.device
) -> list[Score]:
    """Returns the scores that its record lacked."""
    opened = SOURCES[planned.source](**planned.settings).open(dataset, device)
    if opened.id_on(dataset.hash) != planned.run_id:
        raise InputError("its files have changed since the grid was planned; run the grid again")
    weights, folder = evaluation.obtain_weights(dataset), folder_of(results, planned.run_id)
    folder.path.mkdir(parents=True, exist_ok=True)
    with folder.lock():
        record = OutsideRecord.read(results, planned.run_id)
        measures = record.missing_metrics(measures_of(evaluation, opened, dataset))
        taken = tuple(compute_metrics(opened.sampler, dataset, measures, weights))
        if error := next((each.error for each in taken if each.error), None):
            raise InputError(error)
        write_sheet(folder.sheet(0), opened.sampler, dataset)
        OutsideRecord(
            scored=record.scored + taken,
            g_parameters=opened.parameters,
            bench_version=VERSION,
            torch_version=str(torch.__version__),
        ).write(results, planned.run_id)
    return [score for each in taken for score in each.scores]
