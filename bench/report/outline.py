"""What a report holds, and in which order."""

import importlib
import pkgutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby
from operator import itemgetter

from bench.report import sections
from bench.report.analysis.budgets import Budgets
from bench.report.analysis.comparable import BESIDE, ComparableScores, comparable_scores, headline_scores
from bench.report.analysis.contests import Contest, hold_contests
from bench.report.analysis.score_curves import timed_curves
from bench.report.analysis.study import ARM, LoadedResults
from bench.report.analysis.wording import sentences
from bench.report.render.cells import ROW_TITLES
from bench.report.render.document import Finding, Findings, Heading, Part, Picture, Table
from bench.report.render.fields import dataset_fields, variant_fields
from bench.report.sections import findings, quality, standings, verdicts
from bench.report.sections.ablation import ablation_tables
from bench.report.sections.arms import outside_notes, row_notes, tuning_note
from bench.report.sections.chapter import SECTIONS, Chapter
from bench.report.sections.published import published_tables
from bench.report.sections.trouble import trouble_tables

UNTUNED = (
    "No variant was tuned here. Each has its defaults or the grid's settings, which may suit some better than others."
)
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


def _section(title: str, level: int, *parts: Iterable[Part]) -> list[Part]:
    content = list(chain(*parts))
    return [Heading(title, level), *content] if content else []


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
            budgets += [Budgets.of(timed, options.seconds, target) for timed in timed_curves(own, scores, dataset)]
    sizes = sorted(own.results.batch_size.unique().tolist())
    if sizes and not options.all_figures and study.results.groupby([*ARM, "batch_size"]).ngroups > MOST_DETAILED_ARMS:
        sizes = [own.results.batch_size.mode().max()]
    return Chapter(dataset, own, held, budgets, {int(size): own.where(batch_size=size) for size in sizes})


def _listed(topic: str, texts: Iterable[str | Finding]) -> Iterator[Findings]:
    if items := [Finding(text) if isinstance(text, str) else text for text in texts]:
        yield Findings(topic, items)


def _findings(chapter: Chapter, contests: Sequence[Contest], options: Options) -> Iterator[str | Finding]:
    own = [contest for contest in contests if contest.dataset == chapter.dataset]
    yield from verdicts.contest_findings(chapter.study, contests, chapter.dataset)
    for comparable in chapter.contests:
        yield from findings.outside_findings(chapter.study, comparable)
    twins = {(twin, contest.batch_size) for contest in own for twin in contest.twins}
    for budgets in chapter.budgets if not all(contest.verdict.is_void for contest in own) else ():
        yield from findings.time_findings(budgets, twins, bool(options.seconds), len(chapter.budgets) > 1)
    if any(len(contest.arms) > 1 for contest in own) or chapter.study.search:
        yield tuning_note(chapter.study, chapter.study.results) or UNTUNED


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
    for comparable in headlines:
        own = [each for each in contests if each.baseline and each.dataset == chapter.dataset]
        yield from ablation_tables(
            comparable.on(chapter.dataset), [each for each in own if each.comparable is comparable]
        )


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
    further = comparable_scores(study.scores, [name for name in BESIDE if name not in {c.metric for c in headlines}])
    whole = [contest for contest in contests if not contest.baseline]
    yield Heading(title, 1)
    yield findings.standing(study)
    yield Heading("Findings")
    if not contests:
        yield "No finished run has a score of its samples, so nothing can be said of quality."
    yield from _listed(verdicts.CHANGES, verdicts.change_findings(contests))
    for chapter in chapters:
        yield from _listed(f"On {chapter.dataset}", _findings(chapter, contests, options))
    yield from _listed("Across data sets", ranks)
    yield from _listed("Beware", chain(findings.trouble_findings(study, whole), findings.measure_findings(whole)))
    main = _section(
        "Main tables",
        2,
        quality.headline_tables(study, [*headlines, *further], whole),
        quality.best_tables(study, headlines, whole),
        *(standings.rank_tables(study, comparable, _of(contests, comparable)) for comparable in headlines),
    )
    ablations = [_noted(_ablations(chapter, headlines, contests), chapter.study, contests) for chapter in chapters]
    yield from _section("Ablations", 2, *ablations)
    yield from _noted(main, study, contests)
    for chapter in chapters:
        yield from _noted(_parts(chapter), chapter.study, contests)
    yield from _section("Trouble", 2, trouble_tables(study, whole))
    yield from _section("Published figures", 2, _noted(published_tables(study), study, contests))
