"""Variants that met on equal terms (data, batch size, length and protocol), and who won."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from bench.report.analysis.comparable import ComparableScores
from bench.report.analysis.seeds import Seeds, tally
from bench.report.analysis.statistics import Verdict, judge
from bench.report.analysis.study import LoadedResults


@dataclass(frozen=True)
class Contest:
    comparable: ComparableScores
    dataset: str
    batch_size: int
    length: str
    arms: dict[str, Seeds]
    """With those whose runs all failed, which the verdict leaves out."""
    verdict: Verdict

    @property
    def terms(self) -> str:
        return f"batch {self.batch_size}, {self.length}"


def hold_contests(study: LoadedResults, comparable_scores: Sequence[ComparableScores]) -> list[Contest]:
    fields: dict[tuple, dict[str, Seeds]] = defaultdict(dict)
    for comparable in comparable_scores:
        rows = comparable.final(study)
        for key, seeds in tally(rows, ["dataset_arm", "batch_size", "length", "variant_arm"], "value").items():
            fields[(comparable, *key[:-1])][key[-1]] = seeds
    held = {key: arms for key, arms in fields.items() if any(seeds.values for seeds in arms.values())}
    losses = [
        {name: seeds.losses(key[0].sign) for name, seeds in arms.items() if seeds.count} for key, arms in held.items()
    ]
    return [
        Contest(comparable, dataset, batch_size, length, arms, verdict)
        for ((comparable, dataset, batch_size, length), arms), verdict in zip(held.items(), judge(losses), strict=True)
    ]
