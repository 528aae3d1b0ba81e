"""Whether a conditional generator draws the class that it is asked for, and all of that class."""

import numpy as np
import torch

from bench.metrics.features.classifier import SIDE, fitted
from bench.metrics.features.extractor import Extractor
from bench.metrics.features.thumbnails import miniatures_on
from bench.metrics.frechet import frechet_between
from bench.metrics.inputs import MetricInputs
from bench.metrics.labels import FEWEST_OF_A_CLASS
from bench.metrics.samples import SampleSet
from bench.store.metrics import Metric
from bench.store.protocol import Score


def _labels(samples: SampleSet) -> np.ndarray:
    assert samples.labels is not None
    return samples.labels


def _within_classes(name: str, inputs: MetricInputs, *sides: SampleSet) -> list[Score]:
    """The plain mean over classes, each with as many samples on one side as on the other."""
    distances, used, features = [], 0, [side.features(inputs.network) for side in sides]
    for label in range(len(inputs.dataset.kept_classes)):
        rows = [np.flatnonzero(_labels(side) == label) for side in sides]
        if (count := min(map(len, rows))) < FEWEST_OF_A_CLASS:
            return []
        distances.append(frechet_between(*(side[own[:count]] for side, own in zip(features, rows, strict=True))))
        used += count
    return [inputs.score(name, float(np.mean(distances)), (used, used))]


@Metric(
    "intra_fid",
    "mean over the classes of the Fréchet distance within each, with its floor; for conditional runs",
    gives={"intra_fid": "lower", "intra_fid_floor": None},
    applies_to=("labelled images",),
    conditional=True,
    real_sets=2,
    order=12,
)
def intra_fid(inputs: MetricInputs) -> list[Score]:
    real = inputs.real
    floor = real.memo.once(
        ("intra_fid", inputs.network),
        lambda: _within_classes("intra_fid_floor", inputs, *real.floor) if real.floor else [],
    )
    return _within_classes("intra_fid", inputs, real.reference, inputs.fake) + floor


def _accuracy(predicted: np.ndarray, samples: SampleSet) -> tuple[float, int]:
    """Over the samples that have a label, and how many do."""
    known = (labels := _labels(samples)) >= 0
    return float((predicted == labels)[known].mean()), int(known.sum())


def _held_out(inputs: MetricInputs) -> SampleSet | None:
    held_out = inputs.real.held_out
    return held_out if held_out and (_labels(held_out) >= 0).any() else None


def _logits(extractor: Extractor, features: np.ndarray) -> np.ndarray:
    logits = extractor.logits(np.array(features))
    assert logits is not None
    return logits.numpy()


def _classified(inputs: MetricInputs, samples: SampleSet) -> np.ndarray:
    dataset = inputs.dataset
    if dataset.kind == "images":
        return _logits(inputs.network, samples.features(inputs.network))[:, list(dataset.kept_classes)].argmax(1)
    centres = np.array(dataset.centres)
    return np.concatenate([np.square(batch[:, None] - centres).sum(2).argmin(1) for batch in samples.batches()])


@Metric(
    "class_accuracy",
    "GAN-test: share of samples that are of the class asked for, with its floor; for conditional runs",
    gives={"class_accuracy": "higher", "class_accuracy_floor": None},
    needs="classifier",
    applies_to=("labelled images", "points"),
    conditional=True,
    real_sets=0,
    real_splits=("held_out",),
    order=13,
)
def class_accuracy(inputs: MetricInputs) -> list[Score]:
    """By the classifier of the real images, or on a mixture by the nearest centre (Shmelkov et al., 1807.09499)."""
    scores = []
    for name, samples in (("class_accuracy", inputs.fake), ("class_accuracy_floor", _held_out(inputs))):
        if samples:
            value, count = _accuracy(_classified(inputs, samples), samples)
            scores.append(inputs.score(name, value, (None, count)))
    return scores


@Metric(
    "gan_train",
    "accuracy on held-out images of a classifier trained on the samples, with its floor; for conditional runs",
    gives={"gan_train": "higher", "gan_train_floor": None},
    needs="miniatures",
    applies_to=("labelled images",),
    conditional=True,
    real_sets=0,
    order=14,
)
def gan_train(inputs: MetricInputs) -> list[Score]:
    """On one fixed set of samples. The floor trains on as many real images, if there are that many."""
    if not (held_out := _held_out(inputs)):
        return []
    shrink, real = miniatures_on(inputs.device), inputs.real

    def miniatures(samples: SampleSet) -> np.ndarray:
        return samples.features(shrink).reshape(-1, 3, SIDE, SIDE)

    def taught_by(name: str, samples: SampleSet) -> Score:
        rows = np.flatnonzero(_labels(samples) >= 0)
        network = fitted(miniatures(samples), rows, _labels(samples), len(inputs.dataset.kept_classes))
        judge = Extractor("classifier", "", network, torch.device("cpu"))
        features = judge.features([miniatures(held_out)], held_out.count)
        value, count = _accuracy(_logits(judge, features).argmax(1), held_out)
        return inputs.score(name, value, (count, len(rows)))

    floor = real.memo.once("gan_train", lambda: taught_by("gan_train_floor", real.training.some(inputs.fake.count)))
    return [taught_by("gan_train", inputs.fake), floor]
