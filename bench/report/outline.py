"""What a report holds, and in which order."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from bench.report.analysis.budgets import Budgets
from bench.report.analysis.comparable import MIXTURE, ComparableScores, comparable_scores, headline_scores
from bench.report.analysis.contests import Contest, hold_contests
from bench.report.analysis.score_curves import timed_curves
from bench.report.analysis.study import ARM, LoadedResults
from bench.report.analysis.wording import sentences
from bench.report.render.document import Findings, Heading, Part, Picture, Table
from bench.report.sections import cost, curves, diagnostics, findings, quality, samples, standings
from bench.report.sections.arms import settings_tables, tuning_note
from bench.report.sections.budgets import equal_time_table, target_table
from bench.report.sections.collapse import collapse_tables, signal_tables
from bench.report.sections.histories import history_figures
from bench.report.sections.published import published_tables
from bench.report.sections.trouble import trouble_tables
from bench.report.sections.tuning import tuning_parts

MOST_DETAILED_ARMS = 48
"""Beyond this, a panel for every variant, data set and batch size would take most of a report's time and size."""


@dataclass(frozen=True)
class Options:
    seconds: tuple[float, ...] = ()
    """The training times at which to compare; by default a few that suit the runs."""
    target: float | None = None
    """The FID to reach; by default the one that half of the arms reach."""
    all_figures: bool = False
    superseded: bool = False


def _section(title: str, level: int, *parts: Iterable[Part]) -> list[Part]:
    content = list(chain(*parts))
    return [Heading(title, level), *content] if content else []


def _of(contests: Sequence[Contest], comparable: ComparableScores) -> list[Contest]:
    return [contest for contest in contests if contest.comparable is comparable]


class _Chapter:
    """All about one data set."""

    def __init__(
        self, study: LoadedResults, dataset: str, headlines: Sequence[ComparableScores], options: Options
    ) -> None:
        self.dataset, self._study = dataset, study.where(dataset_arm=dataset)
        self._headlines = {
            comparable: own for comparable in headlines if not (own := comparable.on(dataset)).scores.empty
        }
        self._budgets = [
            Budgets.of(timed, options.seconds, options.target if comparable.metric == "fid" else None)
            for comparable in self._headlines.values()
            for timed in timed_curves(self._study, comparable, dataset)
        ]
        self._tuned = tuning_note(self._study, self._study.results)
        self._detailed = (
            options.all_figures or study.results.groupby([*ARM, "batch_size"]).ngroups <= MOST_DETAILED_ARMS
        )

    def findings(self, contests: Sequence[Contest]) -> Iterator[Findings]:
        items = list(findings.contest_findings(contests, self.dataset))
        items += [text for each in self._budgets for text in findings.time_findings(each, len(self._budgets) > 1)]
        if items:
            yield Findings(f"On {self.dataset}", [*items, *filter(None, [self._tuned])])

    def _quality(self, contests: Sequence[Contest]) -> Iterator[Part]:
        for comparable, own in self._headlines.items():
            if held := [contest for contest in _of(contests, comparable) if contest.dataset == self.dataset]:
                yield standings.standings_table(own, held)
                yield from standings.pair_tables(own, held)
            yield from curves.step_figures(self._study, own, self.dataset)
        yield from quality.metric_tables(self._study, self.dataset)
        yield from settings_tables(self._study, self.dataset)

    def _quality_for_time(self) -> Iterator[Part]:
        for budgets in self._budgets:
            yield from curves.timed_figures(budgets.timed)
            yield equal_time_table(budgets)
            yield target_table(budgets)

    def _section(self, title: str, *parts: Iterable[Part]) -> Iterator[Part]:
        """Every caption says which arms were tuned."""
        for part in _section(title, 3, *parts):
            if isinstance(part, Table | Picture):
                part = replace(part, caption=sentences(part.caption, self._tuned))
            yield part

    def parts(self, contests: Sequence[Contest]) -> Iterator[Part]:
        study, dataset = self._study, self.dataset
        sizes = sorted(study.results.batch_size.unique().tolist())
        shown = sizes if self._detailed or not sizes else [study.results.batch_size.mode().max()]
        batches = [(study.where(batch_size=size), dataset, int(size)) for size in shown]
        notice = sentences(
            "To keep a large report small, samples and figures of training show one batch size.",
            "The option --all-figures draws them for all.",
        )
        yield Heading(dataset)
        yield from [notice] if shown != sizes else []
        yield from self._section("Samples", *(samples.sample_figures(*batch) for batch in batches))
        yield from self._section("Quality", self._quality(contests))
        yield from self._section("Quality for the time", self._quality_for_time())
        yield from _section("Tuning", 3, tuning_parts(study, dataset))
        yield from self._section("Time", curves.time_figures(study, dataset), cost.time_tables(study, dataset))
        yield from self._section(
            "Training",
            *(chain(history_figures(*batch), samples.snapshot_figures(*batch)) for batch in batches),
            collapse_tables(study, dataset),
            signal_tables(study, dataset),
            diagnostics.accuracy_tables(study, dataset),
            diagnostics.dynamics_tables(study, dataset),
        )


def outline(study: LoadedResults, title: str, options: Options) -> Iterator[Part]:
    headlines = headline_scores(study)
    contests = hold_contests(study, headlines)
    chapters = [_Chapter(study, dataset, headlines, options) for dataset in study.datasets]
    ranks = [text for comparable in headlines for text in findings.rank_findings(comparable, _of(contests, comparable))]
    further = [metric for metric in MIXTURE if metric not in {comparable.metric for comparable in headlines}]
    trouble = list(findings.trouble_findings(study))
    yield Heading(title, 1)
    yield findings.standing(study)
    yield Heading("Findings")
    if not contests:
        yield "No finished run has a score of its samples, so nothing can be said of quality."
    for chapter in chapters:
        yield from chapter.findings(contests)
    yield from [Findings(topic, items) for topic, items in (("Across data sets", ranks), ("Beware", trouble)) if items]
    yield from _section(
        "Main tables",
        2,
        quality.headline_tables(study, [*headlines, *comparable_scores(study.scores, further)], contests),
        quality.best_tables(study, headlines),
        *(standings.rank_tables(study, comparable, _of(contests, comparable)) for comparable in headlines),
    )
    for chapter in chapters:
        yield from chapter.parts(contests)
    yield from _section("Trouble", 2, trouble_tables(study))
    yield from _section("Published figures", 2, published_tables(study))
