"""What a report holds, and in which order."""

import importlib
import pkgutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby
from operator import itemgetter

from bench.report import sections
from bench.report.analysis.budgets import Budgets
from bench.report.analysis.comparable import MIXTURE, ComparableScores, comparable_scores, headline_scores
from bench.report.analysis.contests import Contest, hold_contests
from bench.report.analysis.score_curves import timed_curves
from bench.report.analysis.study import ARM, LoadedResults
from bench.report.analysis.wording import sentences
from bench.report.render.document import Findings, Heading, Part, Picture, Table
from bench.report.sections import findings, quality, standings
from bench.report.sections.arms import tuning_note
from bench.report.sections.chapter import SECTIONS, Chapter
from bench.report.sections.published import published_tables
from bench.report.sections.trouble import trouble_tables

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


def _chapter(
    study: LoadedResults,
    dataset: str,
    headlines: Sequence[ComparableScores],
    contests: Sequence[Contest],
    options: Options,
) -> Chapter:
    own, held, budgets = study.where(dataset_arm=dataset), {}, []
    for headline in headlines:
        if not (scores := headline.on(dataset)).scores.empty:
            held[scores] = [contest for contest in _of(contests, headline) if contest.dataset == dataset]
            target = options.target if scores.metric == "fid" else None
            budgets += [Budgets.of(timed, options.seconds, target) for timed in timed_curves(own, scores, dataset)]
    sizes = sorted(own.results.batch_size.unique().tolist())
    if sizes and not options.all_figures and study.results.groupby([*ARM, "batch_size"]).ngroups > MOST_DETAILED_ARMS:
        sizes = [own.results.batch_size.mode().max()]
    return Chapter(dataset, own, held, budgets, {int(size): own.where(batch_size=size) for size in sizes})


def _findings(chapter: Chapter, contests: Sequence[Contest]) -> Iterator[Findings]:
    items = list(findings.contest_findings(contests, chapter.dataset))
    items += [text for each in chapter.budgets for text in findings.time_findings(each, len(chapter.budgets) > 1)]
    if items:
        tuned = tuning_note(chapter.study, chapter.study.results)
        yield Findings(f"On {chapter.dataset}", [*items, *filter(None, [tuned])])


def _parts(chapter: Chapter) -> Iterator[Part]:
    """Every caption outside the section on tuning says which arms were tuned."""
    for module in pkgutil.iter_modules(sections.__path__):
        importlib.import_module(f"{sections.__name__}.{module.name}")
    yield Heading(chapter.dataset)
    if len(chapter.batches) < chapter.study.results.batch_size.nunique():
        yield sentences(
            "To keep a large report small, samples and figures of training show one batch size.",
            "The option --all-figures draws them for all.",
        )
    tuned = tuning_note(chapter.study, chapter.study.results)
    for heading, group in groupby(sorted(SECTIONS, key=itemgetter(0)), itemgetter(1)):
        for part in _section(heading, 3, *(make(chapter) for *_, make in group)):
            if isinstance(part, Table | Picture) and heading != "Tuning":
                part = replace(part, caption=sentences(part.caption, tuned))
            yield part


def outline(study: LoadedResults, title: str, options: Options) -> Iterator[Part]:
    headlines = headline_scores(study)
    contests = hold_contests(study, headlines)
    chapters = [_chapter(study, dataset, headlines, contests, options) for dataset in study.datasets]
    ranks = [text for comparable in headlines for text in findings.rank_findings(comparable, _of(contests, comparable))]
    further = [metric for metric in MIXTURE if metric not in {comparable.metric for comparable in headlines}]
    trouble = list(findings.trouble_findings(study))
    yield Heading(title, 1)
    yield findings.standing(study)
    yield Heading("Findings")
    if not contests:
        yield "No finished run has a score of its samples, so nothing can be said of quality."
    for chapter in chapters:
        yield from _findings(chapter, contests)
    yield from [Findings(topic, items) for topic, items in (("Across data sets", ranks), ("Beware", trouble)) if items]
    yield from _section(
        "Main tables",
        2,
        quality.headline_tables(study, [*headlines, *comparable_scores(study.scores, further)], contests),
        quality.best_tables(study, headlines),
        *(standings.rank_tables(study, comparable, _of(contests, comparable)) for comparable in headlines),
    )
    for chapter in chapters:
        yield from _parts(chapter)
    yield from _section("Trouble", 2, trouble_tables(study))
    yield from _section("Published figures", 2, published_tables(study))
