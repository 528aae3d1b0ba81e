"""Scores that may be compared: one metric under one protocol."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from bench.report.analysis.study import CELL, PROTOCOL, RUN, LoadedResults, first_of, keys_of
from bench.store.metrics import BETTER, METRICS, sign_of
from bench.store.protocol import metric_title

RANKING = [metric for metric in METRICS.values() if metric.ranks]
ON_MIXTURES = [name for metric in RANKING if "points" in metric.applies_to for name in metric.gives]
BESIDE = ["class_accuracy", "intra_fid", "modes_covered"]
"""The scores that get a main table without ranking anything. FID alone hides a generator that ignores its label."""
COUNTS_OF_MODES = [name for name in ON_MIXTURES if BETTER.get(name) == "higher"]
"""Likewise, since papers give them."""
MIXTURES = "ring8", "grid25"


@dataclass(frozen=True, eq=False)
class ComparableScores:
    metric: str
    title: str
    scores: pd.DataFrame
    """Each evaluation once for each set of conditions that it was timed under."""

    @property
    def sign(self) -> int:
        return sign_of(self.metric)

    @property
    def ranks(self) -> bool:
        """Counts of modes cannot order the generators of a mixture: they reward noise, or one sharp mode."""
        return self.metric != "matched" and not (self.metric == "modes" and self.scores.dataset.isin(MIXTURES).any())

    @property
    def heading(self) -> str:
        return f"{self.title[0].upper()}{self.title[1:]}, {'lower' if self.sign > 0 else 'higher'} is better"

    @cached_property
    def once(self) -> pd.DataFrame:
        return first_of(self.scores, [*RUN, "d_steps"], self.scores.best.isna())

    @cached_property
    def protocol(self) -> str:
        first = self.scores.iloc[0]
        text = f"{first.fake_samples:,.0f} generated samples"
        if pd.notna(first.real_samples):
            counts = self.scores.groupby("dataset_arm", sort=False).real_samples.first()
            real = [f"{count:,.0f} ({name})" for name, count in counts.items()] if counts.nunique() > 1 else []
            split = "held-out" if first.reference == "test" and self.metric != "copies" else "training"
            text += f" against {', '.join(real) or f'{first.real_samples:,.0f}'} {split} images"
        if pd.notna(first.features):
            one = self.scores.weights.nunique() == 1
            text += f", feature weights {first.weights[:8]}" if one else ", each data set with its own classifier"
        return text + f", revision {first.revision:.0f}" * int(first.revision > 1)

    def on(self, dataset: str) -> "ComparableScores":
        return ComparableScores(self.metric, self.title, self.scores[self.scores.dataset_arm == dataset])

    def valued(self, results: pd.DataFrame) -> pd.DataFrame:
        """The rows of every cell that has any of these scores, or no finished seed at all, with their scores."""
        rows = results.merge(self.once[[*RUN, "d_steps", "value", "best", "untrained", "bar"]], how="left")
        rows["value"] = rows.value.where(rows.status == "ok")
        by_cell = rows.assign(lost=rows.status != "ok").groupby(CELL)
        wanted = by_cell.value.transform("count").gt(0) | by_cell.lost.transform("all").astype(bool)
        return rows[wanted & rows.dataset_arm.isin(self.scores.dataset_arm.unique())]

    def final(self, study: LoadedResults) -> pd.DataFrame:
        """The valued rows at the end of training."""
        return self.valued(study.final).sort_values(["batch_size", "size"], kind="stable")

    def outside(self, study: LoadedResults) -> pd.DataFrame:
        """The scores of the rows from elsewhere that were taken under this protocol."""
        keys = ["dataset_arm", "metric", *PROTOCOL]
        same = set(keys_of(self.scores[keys].astype(object).fillna(""), keys))
        rows = study.outside[keys].astype(object).fillna("").itertuples(index=False, name=None)
        return study.outside.loc[[row in same for row in rows]]

    def floor(self, dataset: str) -> float | None:
        """What real samples score."""
        values = self.on(dataset).scores.floor.dropna()
        return float(values.iloc[0]) if len(values) else None

    def floors(self, study: LoadedResults) -> str:
        same = self.scores[["dataset_arm", *PROTOCOL]].drop_duplicates()
        floors = study.scores[study.scores.metric == f"{self.metric}_floor"].merge(same).drop_duplicates("dataset_arm")
        texts = [
            f"{row.value:.3g} on {row.dataset_arm}"
            + (f" ({row.real_samples:,.0f} against {row.fake_samples:,.0f})" if pd.notna(row.real_samples) else "")
            for row in floors.itertuples()
        ]
        subject = "Real samples" if floors.real_samples.isna().any() else "Real images against other real images"
        return f"{subject} score {', '.join(texts)}." if texts else ""


def comparable_scores(scores: pd.DataFrame, metrics: Collection[str] = tuple(BETTER)) -> list[ComparableScores]:
    """In the order of `metrics`. Each data set has its own classifier, so one group may hold one of each."""
    scores = scores[scores.metric.isin(metrics)]
    own = scores.features == "classifier"
    nth = scores[own].groupby("dataset_arm").weights.transform(lambda weights: pd.factorize(weights)[0])
    extractor = scores.weights.astype(object).where(~own, nth.astype(str))
    found = []
    protocol = [extractor if column == "weights" else column for column in PROTOCOL]
    for _, group in scores.groupby(["metric", *protocol], dropna=False, sort=False):
        first = group.iloc[0]
        title = metric_title(first.metric, first.features if pd.notna(first.features) else None, first.weights)
        found.append(ComparableScores(first.metric, title, group))
    return sorted(found, key=lambda comparable: list(metrics).index(comparable.metric))


def _headlines(scores: pd.DataFrame) -> list[str]:
    """Of each kind of ranking metric, the one that most runs have; or else the first score there is."""
    runs, kinds = scores.groupby("metric").run_id.nunique(), dict[str | None, list[str]]()
    for metric in (metric for metric in RANKING if metric.name in runs):
        kinds.setdefault(metric.ranks, []).append(metric.name)
    return [max(names, key=runs.get) for names in kinds.values()] or [name for name in BETTER if name in runs][:1]


def headline_scores(study: LoadedResults) -> list[ComparableScores]:
    """The scores that lead a report. Variants are ranked on those that allow it."""
    scores = study.scores
    chosen = pd.Series(False, scores.index)
    for dataset, own in scores.groupby("dataset_arm"):
        chosen |= (scores.dataset_arm == dataset) & scores.metric.isin(_headlines(own))
    return comparable_scores(scores[chosen], list(dict.fromkeys([*(metric.name for metric in RANKING), *BETTER])))
