"""How the pixel distances show mode collapse: before and after it, and beside a classifier's count of classes."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from bench.report.analysis.seeds import Seeds
from bench.report.analysis.study import LoadedResults, last_finished
from bench.report.analysis.wording import sentences
from bench.report.render.cells import MISSING, ROW_TITLES, number, over_seeds, whole
from bench.report.render.document import Cell, Table
from bench.report.sections.chapter import Chapter, section
from bench.store.diversity import verdict

DISTANCES = {"jsd": "JSD", "emd": "EMD", "sfd": "SFD"}
FEWEST_RUNS, RESAMPLES = 10, 2000


def _split_runs(study: LoadedResults) -> pd.DataFrame:
    """Each run with its `outcome`, and the step at which it is split, if any run at its batch size collapsed."""
    runs = last_finished(study.results)
    outcome = [verdict(row) or "too short to tell" for row in runs.to_dict("records")]
    step = runs.collapse_step.astype(float)
    return runs.assign(outcome=outcome, split=step.fillna(step.groupby(runs.batch_size).transform("median")))


@section("Losses and diagnostics", 61, folded=True)
def collapse_tables(chapter: Chapter) -> Iterator[Table]:
    """As Table 4 of the SFGAN paper."""
    study, dataset = chapter.study, chapter.dataset
    runs, run = _split_runs(study), ["variant_arm", "run_id"]
    checks = study.history[[*run, "d_steps", "g_steps", *DISTANCES]].dropna()
    checks = checks.merge(runs[[*run, "d_steps", "split"]], on=run, suffixes=("", "_end"))
    if (checks := checks[checks.d_steps <= checks.d_steps_end]).empty:
        return
    means = checks.groupby([*run, checks.g_steps >= checks.split])[list(DISTANCES)].mean().to_dict("index")
    sides = {False: "before", True: "after"} if runs.split.notna().any() else {False: "mean"}
    rows: list[list[Cell | str]] = []
    cell = ["variant_arm", "batch_size", "outcome"]
    for (variant, batch_size, outcome), group in runs[[*cell, "split", "run_id"]].groupby(cell, sort=False):
        row: list[Cell | str] = [variant, whole(batch_size), outcome, whole(len(group))]
        row += [whole(group.split.median())] if len(sides) > 1 else []
        run_ids = group.run_id.tolist()
        for column in DISTANCES:
            for side in sides:
                keys = [(variant, run_id, side) for run_id in run_ids]
                seeds = Seeds(tuple(means[key][column] for key in keys if key in means))
                row.append(over_seeds(seeds, count=len(seeds.values) < len(run_ids)) if seeds.values else number(None))
        rows.append(row)
    split = (
        "before and after collapse. A run that did not collapse is split at the median generator update at which "
        "others with its batch size did; where none did, “before” covers the whole run."
    )
    caption = sentences(
        f"Pixel distances between real and generated images on {dataset},",
        split if len(sides) > 1 else "over the whole of training: the pixels show no point of collapse in any run.",
        "Mean ± standard deviation over seeds of each run's mean; a lost run counts up to its last finished length.",
    )
    header = [*ROW_TITLES[:2], "Outcome", "Seeds", *(["Median split"] if len(sides) > 1 else [])]
    header += [f"{title} {side}" for title in DISTANCES.values() for side in sides.values()]
    yield Table(f"collapse-{dataset}", caption, header, rows)


def _correlations(values: np.ndarray) -> np.ndarray:
    """Spearman's, of each further column with the first. The rows are on the last axis but one."""
    ranks = rankdata(values, axis=-2) - (values.shape[-2] + 1) / 2
    ranks /= np.maximum(np.linalg.norm(ranks, axis=-2, keepdims=True), 1e-12)
    return (ranks[..., :1] * ranks[..., 1:]).sum(-2)


@section("Losses and diagnostics", 62, folded=True)
def signal_tables(chapter: Chapter) -> Iterator[Table]:
    """The detector reads SFD, so its verdicts would favour SFD. The classifier's do not."""
    study, dataset = chapter.study, chapter.dataset
    titles = dict(reversed(DISTANCES.items())) | {"jsd_pixel": "JSD by pixel"}
    runs = last_finished(pd.concat([each.results for each in (study, study.search) if each], ignore_index=True))
    columns = ["class_kl", *(name for name in titles if runs[name].notna().any())]
    if "sfd" not in columns or len(columns) < 3:
        return
    # A folder has one protocol.
    for _, group in runs.dropna(subset=columns).groupby("folder", sort=False):
        if len(group) < FEWEST_RUNS:
            continue
        values = group[columns].to_numpy(float)
        drawn = _correlations(np.random.default_rng(0).choice(values, (RESAMPLES, len(values))))
        lows, highs = np.quantile(drawn[:, :1] - drawn, [0.025, 0.975], axis=0)
        leads = [Cell(f"{a:.2f} to {b:.2f}", {"low": a, "high": b}) for a, b in zip(lows, highs, strict=True)]
        rows: list[list[Cell | str]] = [
            [titles[name], number(rho, ".2f"), MISSING if name == "sfd" else lead]
            for name, rho, lead in zip(columns[1:], _correlations(values), leads, strict=True)
        ]
        caption = sentences(
            f"How well each pixel distance follows the loss of classes on {dataset}: its rank correlation with the",
            f"class KL over the last rows of {len(group):,} runs, trials included.",
            "SFD's lead has a 95% bootstrap interval over those runs.",
        )
        yield Table(f"signals-{dataset}", caption, ["Distance", "Correlation", "SFD's lead"], rows)
