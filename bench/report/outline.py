"""What a report holds, and in which order."""

import importlib
import pkgutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby
from operator import attrgetter

from bench.report import sections
from bench.report.analysis.budgets import Budgets
from bench.report.analysis.comparable import (
    BESIDE,
    COUNTS_OF_MODES,
    ComparableScores,
    comparable_scores,
    headline_scores,
)
from bench.report.analysis.contests import Contest, hold_contests
from bench.report.analysis.score_curves import timed_curves
from bench.report.analysis.study import ARM, LoadedResults
from bench.report.analysis.wording import listed, sentences
from bench.report.render.cells import ROW_TITLES
from bench.report.render.document import Finding, Findings, Heading, Part, Picture, Table
from bench.report.render.fields import dataset_fields, variant_fields
from bench.report.render.glossary import glossary_of
from bench.report.sections import findings, quality, standings, verdicts
from bench.report.sections.ablation import ablation_tables
from bench.report.sections.arms import outside_notes, row_notes, tuning_note
from bench.report.sections.budgets import seed_figures
from bench.report.sections.chapter import SECTIONS, Chapter
from bench.report.sections.published import published_tables, recipe_tables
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
    only: tuple[str, ...] = ()
    """Conditions such as "variant=wgan,lr=1e-4". A row is shown if it fits any."""


def is_large(study: LoadedResults) -> bool:
    return study.results.groupby([*ARM, "batch_size"]).ngroups > MOST_DETAILED_ARMS


def _section(heading: Heading, *parts: Iterable[Part]) -> list[Part]:
    content = list(chain(*parts))
    return [heading, *content] if content else []


def _of(contests: Sequence[Contest], comparable: ComparableScores) -> list[Contest]:
    """Those of all arms, without those of one arm and its baseline."""
    return [contest for contest in contests if contest.comparable is comparable and not contest.baseline]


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
            timed = timed_curves(own, scores, dataset) if headline.ranks else ()
            budgets += [Budgets.of(each, options.seconds, target) for each in timed]
    sizes = sorted(own.results.batch_size.unique().tolist())
    brief = not options.all_figures and is_large(study)
    if sizes and brief:
        sizes = [own.results.batch_size.mode().max()]
    return Chapter(dataset, own, held, budgets, {int(size): own.where(batch_size=size) for size in sizes}, brief)


def _boxed(topic: str, texts: Iterable[str | Finding], warning: bool = False) -> Iterator[Findings]:
    if items := [Finding(text) if isinstance(text, str) else text for text in texts]:
        yield Findings(topic, items, warning)


def _findings(chapter: Chapter, contests: Sequence[Contest]) -> Iterator[str | Finding]:
    yield from verdicts.contest_findings(chapter.study, contests, chapter.dataset)
    for comparable in chapter.contests:
        yield from findings.outside_findings(chapter.study, comparable)


def _noted(parts: Iterable[Part], study: LoadedResults, contests: Sequence[Contest]) -> Iterator[Part]:
    """Each table of variants gains the notes on its rows, and their settings."""
    variants, dataset = variant_fields(study.results), dataset_fields(study.results)
    notes = row_notes(study.results, [contest for contest in contests if contest.dataset in study.datasets])
    notes |= outside_notes(study)
    for part in parts:
        if isinstance(part, Table) and part.header[0] == ROW_TITLES[0]:
            arms = [row[0].text for row in part.cells]
            part = replace(part, notes={arm: notes[arm] for arm in arms if arm in notes}, dataset=dataset)
            part = replace(part, fields={arm: variants[arm] for arm in arms if arm in variants})
        yield part


def _ablations(chapter: Chapter, headlines: Sequence[ComparableScores], contests: Sequence[Contest]) -> Iterator[Part]:
    own = [contest for contest in contests if contest.baseline and contest.dataset == chapter.dataset]
    for comparable in headlines:
        held = [contest for contest in own if contest.comparable is comparable]
        yield from ablation_tables(chapter.study, comparable.on(chapter.dataset), held)


def _tuned(parts: Iterable[Part], study: LoadedResults) -> Iterator[Part]:
    """Every caption says which arms were tuned."""
    note = tuning_note(study, study.results)
    for part in parts:
        yield replace(part, caption=sentences(part.caption, note)) if isinstance(part, Table | Picture) else part


def _chapter_parts(chapter: Chapter) -> Iterator[Part]:
    """A section of one part is not worth folding."""
    for module in pkgutil.iter_modules(sections.__path__):
        importlib.import_module(f"{sections.__name__}.{module.name}")
    yield Heading(chapter.dataset, dataset=chapter.dataset)
    if chapter.brief:
        yield sentences(
            "To keep this large report small, most figures show one batch size, and those of losses, the",
            "discriminator and speed are left out. The option --all-figures draws them all.",
        )
    for (title, folded), group in groupby(sorted(SECTIONS, key=attrgetter("order")), attrgetter("heading", "folded")):
        parts = [part for each in group for part in each.make(chapter)]
        heading = Heading(title, 3, folded and not (len(parts) == 1 and isinstance(parts[0], Picture)))
        yield from _section(heading, parts if title == "Tuning" else _tuned(parts, chapter.study))


@dataclass(frozen=True)
class _Report:
    study: LoadedResults
    headlines: Sequence[ComparableScores]
    contests: Sequence[Contest]
    chapters: Sequence[Chapter]

    @property
    def whole(self) -> list[Contest]:
        return [contest for contest in self.contests if not contest.baseline]

    def answer(self) -> Iterator[Part]:
        contests = self.contests
        if not self.headlines:
            yield "No finished run has a score of its samples, so nothing can be said of quality."
        yield from _boxed(verdicts.CHANGES, verdicts.change_findings(contests), warning=True)
        for chapter in self.chapters:
            yield from _boxed(f"On {chapter.dataset}", _findings(chapter, contests))
        if names := [each.dataset for each in self.chapters if not all(score.ranks for score in each.contests)]:
            rows = self.study.results[self.study.results.dataset_arm.isin(names)]
            yield Findings(f"On {listed(names)}", [findings.unranked_finding(rows)])
        ranks = (findings.rank_findings(comparable, _of(contests, comparable)) for comparable in self.headlines)
        yield from _boxed("Across data sets", chain(*ranks))
        if contests:
            yield findings.reading_aid([comparable for comparable in self.headlines if comparable.ranks])
        study, whole = self.study, self.whole
        limits = findings.trouble_findings(study, whole), findings.gap_findings(whole), findings.tuning_findings(study)
        yield from _boxed("Limits", chain(*limits), warning=True)

    def scores(self) -> Iterator[Part]:
        study, headlines, whole = self.study, self.headlines, self.whole
        for chapter in self.chapters:
            yield from _noted(_ablations(chapter, headlines, self.contests), chapter.study, self.contests)
            yield from _tuned(seed_figures(chapter), chapter.study)
        beside, counts = (
            comparable_scores(study.scores, [name for name in names if all(name != c.metric for c in headlines)])
            for names in (BESIDE, COUNTS_OF_MODES)
        )
        if not all(comparable.ranks for comparable in headlines):
            beside, counts = [*beside, *counts], []
        more = _section(
            Heading("More tables", 3, folded=True),
            quality.headline_tables(study, counts, whole),
            quality.best_tables(study, headlines, whole),
            *(standings.rank_tables(study, comparable, _of(whole, comparable)) for comparable in headlines),
        )
        main = quality.headline_tables(study, [*headlines, *beside], whole)
        yield from _noted(chain(main, recipe_tables(study), more), study, self.contests)

    def __iter__(self) -> Iterator[Part]:
        yield findings.overview(self.study)
        yield from _section(Heading("Answer"), self.answer())
        yield from _section(Heading("Scores"), self.scores())
        for chapter in self.chapters:
            yield from _noted(_chapter_parts(chapter), chapter.study, self.contests)
        yield from _section(Heading("Runs with problems", folded=True), trouble_tables(self.study, self.whole))
        yield from _section(Heading("Published scores", folded=True), published_tables(self.study))


def outline(study: LoadedResults, title: str, options: Options) -> list[Part]:
    headlines = headline_scores(study)
    contests = hold_contests(study, [comparable for comparable in headlines if comparable.ranks])
    chapters = [_chapter(study, dataset, headlines, contests, options) for dataset in study.datasets]
    parts = [Heading(title, 1), *_Report(study, headlines, contests, chapters)]
    return [*parts, Heading("Glossary"), glossary_of(parts)]
