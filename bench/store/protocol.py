"""How a score was taken. Scores are comparable only under one protocol."""

from typing import Literal

from bench.settings import Frozen
from bench.store.metrics import METRICS

STANDARD_WEIGHTS = "6726825d0af5f729cebd5821db510b11b1cfad8faad88a03f1befd49fb9129b2"
"""SHA-256 of the Inception weights that published FIDs use."""

DINOV2_WEIGHTS = {
    "ViT-S/14": "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    "ViT-B/14": "d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841",
    "ViT-L/14": "399fba97a95f22c36834418bc69373364a99af3a1153da1c0fb31db567c92e23",
}
"""SHA-256 of the published files. Papers report the last."""

FEATURE_REVISIONS: dict[str, int] = {"dinov2": 2}
"""By extractor; 1 where absent. Raising one, after a correction, has stored generators scored again.

Revision 1 of `dinov2` did not round the resized images to 8 bits.
"""

ACCURACY_REVISION = 2
"""Revision 1 judged the discriminator in evaluation mode, on running statistics that it never trains with."""
EMA_REVISION = 2
"""Revision 1 scored a weight average with the live generator's buffers."""

Reference = Literal["train", "test"]


class MetricRequest(Frozen):
    """A metric as it was asked for. `features` and `weights` are None unless it depends on the chosen extractor."""

    metric: str
    samples: int
    reference: Reference
    features: str | None = None
    weights: str | None = None
    revision: int = 1
    """Of the metric and its extractor."""
    ema_revision: int = 1
    """Of the way in which a weight average is sampled; 1 for a run without one."""

    def for_run(self, ema: object) -> "MetricRequest":
        return self.model_copy(update={"ema_revision": EMA_REVISION}) if ema else self


def current_revision(metric: str, features: str | None) -> int:
    return (METRICS[metric].revision if metric in METRICS else 1) + FEATURE_REVISIONS.get(features or "", 1) - 1


class Score(Frozen):
    """One number, with the extractor and the counts that really went into it."""

    metric: str
    value: float
    real_samples: int | None
    fake_samples: int | None
    features: str | None = None
    weights: str | None = None


def is_standard(features: str | None, weights: str | None) -> bool:
    return features == "inception" and weights == STANDARD_WEIGHTS


def extractor_title(features: str, weights: str | None) -> str:
    if features.startswith("dinov2"):
        size = next((size for size, known in DINOV2_WEIGHTS.items() if known == weights), None)
        return f"DINOv2 {size}" if size else f"DINOv2, weights {str(weights)[:8]}"
    return f"inception, other weights {str(weights)[:8]}" if features == "inception" else features


def metric_title(metric: str, features: str | None, weights: str | None) -> str:
    """Only the standard weights earn the plain names FID, KID and IS."""
    standard = features is None or is_standard(features, weights)
    words = ("fd" if word == "fid" and not standard else word for word in metric.split("_"))
    name = " ".join(word.upper() if len(word) <= 3 else word for word in words)
    return name if features is None or standard else f"{name} ({extractor_title(features, weights)})"
