"""Tables that describe training and rank nothing: discriminator accuracy, the noise of losses, clipped weights."""

from collections.abc import Iterator

import pandas as pd

from bench.report.analysis.seeds import tally
from bench.report.analysis.study import ROW, RUN
from bench.report.analysis.wording import sentences
from bench.report.render.cells import LEGEND, ROW_TITLES, over_seeds, pivot
from bench.report.render.document import Cell, Table
from bench.report.sections.chapter import Chapter, section

ACCURACIES = {"d_accuracy": "Accuracy", "d_accuracy_real": "On real", "d_accuracy_fake": "On fake", "d_auc": "AUC"}
NOISES = {"d_loss_std": "Noise of D's loss", "g_loss_std": "Noise of G's loss"}


def _cells(rows: pd.DataFrame, titles: dict[str, str]) -> dict[tuple, Cell]:
    """Only the first column counts the seeds."""
    return {
        (*key, title): over_seeds(seeds, count=not index)
        for index, (column, title) in enumerate(titles.items())
        for key, seeds in tally(rows, ROW, column).items()
    }


@section("Losses and diagnostics", 63, folded=True)
def accuracy_tables(chapter: Chapter) -> Iterator[Table]:
    """One for each revision of the measure. A run that was lost has none, and counts in all."""
    study, dataset = chapter.study, chapter.dataset
    rows = study.results
    revisions = rows.d_accuracy_revision.fillna(1).where(rows.status == "ok")
    for revision in sorted(revisions[rows.d_accuracy.notna()].unique(), reverse=True):
        caption = sentences(
            f"Discriminator accuracy on {dataset}, on held-out real and fresh generated samples.",
            "A diagnostic, not a ranking: a dead discriminator also scores 0.5.",
            "Measured by release 0.3 or earlier in evaluation mode, which misjudges networks with batch norm."
            * int(revision == 1),
            LEGEND,
        )
        own = rows[revisions.fillna(revision) == revision]
        yield pivot(f"accuracy-{dataset}", caption, ROW_TITLES, _cells(own, ACCURACIES))


@section("Losses and diagnostics", 64, folded=True)
def dynamics_tables(chapter: Chapter) -> Iterator[Table]:
    study, dataset = chapter.study, chapter.dataset
    row = [*RUN, "length"]
    ends = study.final[[*row, "d_steps"]].rename(columns={"d_steps": "end"})
    late = study.history[[*RUN, "d_steps", *NOISES]].merge(ends).query("end / 2 < d_steps <= end")
    if late.d_loss_std.isna().all():
        return
    rows = study.final.merge(late.groupby(row)[list(NOISES)].median().reset_index(), "left")
    caption = sentences(
        f"Noise of the losses, and the discriminator's weights, on {dataset}.",
        "The noise is a loss's standard deviation within a row of the history, as the median over the second half of",
        "training; it has the scale of its objective, so compare it within one variant.",
        "Weights at the edge are the share of kernel and matrix entries in the outer tenth of their range, at the end.",
        LEGEND,
    )
    cells = _cells(rows, NOISES | {"d_edge_share": "Weights at the edge"})
    yield pivot(f"dynamics-{dataset}", caption, ROW_TITLES, cells)
