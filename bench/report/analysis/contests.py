"""Variants that met on equal terms (data, batch size, length and protocol), and who won."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bench.report.analysis.scales import Scale
from bench.report.analysis.seeds import Seeds, tally
from bench.report.analysis.statistics import Verdict, judge
from bench.report.analysis.study import Study


@dataclass(frozen=True)
class Contest:
    scale: Scale
    dataset: str
    batch_size: int
    length: str
    arms: dict[str, Seeds]
    """With those whose runs all failed, which the verdict leaves out."""
    verdict: Verdict

    @property
    def terms(self) -> str:
        return f"batch {self.batch_size}, {self.length}"


def hold_contests(study: Study, scales: Sequence[Scale]) -> list[Contest]:
    fields: dict[tuple, dict[str, Seeds]] = defaultdict(dict)
    for scale in scales:
        rows = scale.final(study)
        for key, seeds in tally(rows, ["dataset_arm", "batch_size", "length", "variant_arm"], "value").items():
            fields[(scale, *key[:-1])][key[-1]] = seeds
    held = {key: arms for key, arms in fields.items() if any(seeds.values for seeds in arms.values())}
    losses = [
        {name: seeds.losses(key[0].sign) for name, seeds in arms.items() if seeds.count} for key, arms in held.items()
    ]
    return [
        Contest(scale, dataset, batch_size, length, arms, verdict)
        for ((scale, dataset, batch_size, length), arms), verdict in zip(held.items(), judge(losses), strict=True)
    ]
