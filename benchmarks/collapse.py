"""Which signal shows mode collapse best: SFD, JSD, EMD or a falling k? Real training runs on fashion-mini.

Planted faults begin in mid-run. A collapse narrows the generator's noise to a few vectors; a mode drop takes classes
from the data that the run trains on. The other runs are left alone, and judged by the classifier's class coverage.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
import torch
from joblib import Parallel, delayed
from measuring import print_table

from bench.data.prepare import prepare
from bench.data.spec import DataSpec
from bench.metrics import collapse
from bench.metrics.evaluation import Evaluation
from bench.nets import ARCHITECTURES
from bench.plugins.catalog import variant_class
from bench.plugins.settings import resolved
from bench.runner.evaluator import Monitor, compute_metrics
from bench.runner.history import summarise
from bench.runner.sampling import Sampler
from bench.train.feed import Feed
from bench.train.settings import RunSpec
from bench.train.trainer import Trainer

CPU, BATCH, INTERVAL, ONSET, CHECKS = torch.device("cpu"), 32, 100, 14, 26
COVERAGE = Evaluation(features="classifier", samples=512, metrics=("class_coverage",))
COLLAPSES, DROPS = {"collapse to 1 image": 1, "collapse to 4 images": 4}, {"2 classes left": 2, "5 classes left": 5}
UNTOUCHED: dict[str, tuple[str, dict[str, Any]]] = {
    "nsgan": ("nsgan", {}),
    "began, γ 0.5": ("began", {"gamma": 0.5, "lambda_k": 0.001, "d_norm": "none"}),
    "began, γ 0.75": ("began", {"gamma": 0.75, "lambda_k": 0.001}),
    "began, rate 0.003": ("began", {"gamma": 0.75, "lr": 3e-3, "d_norm": "none"}),
}
Run = dict[str, Any]


class Watched:
    def __init__(self, variant: str, given: dict[str, Any], seed: int) -> None:
        torch.set_num_threads(1)
        self.data, family = prepare(DataSpec(name="fashion-mini")), ARCHITECTURES["infogan"]["images"]
        training, options = resolved(variant_class(variant), family, {"width": 16, "latent": 32, "lr": 5e-4} | given)
        design: dict[str, Any] = {
            "architecture": "infogan",
            "kind": "images",
            "shape": self.data.shape,
            "batch_size": BATCH,
        }
        self.spec = RunSpec(variant=variant, options=options, training=training, seed=seed, **design)
        self.trainer, self.monitor = Trainer(self.spec, self.data.subset("train"), CPU), Monitor(self.data, CPU)

    def checks(self, count: int) -> list[Run]:
        trainer, rows = self.trainer, []
        measures, weights = COVERAGE.measures(self.data), COVERAGE.obtain_weights(self.data)
        for _ in range(count):
            row = summarise(trainer.train(trainer.d_steps + INTERVAL), 0, None) | self.monitor.check(trainer)
            (scored,) = compute_metrics(Sampler(trainer.generator, self.spec, CPU), self.data, measures, weights)
            rows.append(
                row | {"coverage": scored.scores[0].value, "d_steps": trainer.d_steps, "g_steps": trainer.d_steps}
            )
        return rows


def planted(seed: int) -> list[Run]:
    run = Watched("began", {}, seed)
    trainer, start, train = run.trainer, run.checks(ONSET), run.data.subset("train")
    state, feed, runs = trainer.state(), trainer.feed, []
    for name in ("began", *COLLAPSES, *DROPS):
        trainer.restore(state)
        kept = train.rows[run.data.labels[train.rows] < DROPS.get(name, 10)]
        trainer.feed = Feed(type(train)(train.array, kept), BATCH, seed, CPU) if name in DROPS else feed
        few = torch.rand(COLLAPSES.get(name, 1), 32) * 2 - 1

        def narrow(_: object, inputs: tuple[torch.Tensor], few: torch.Tensor = few) -> torch.Tensor:
            return few[torch.randint(len(few), (len(inputs[0]),))] + 0.02 * inputs[0]

        # Batch norm would blow the remaining differences up again, so the collapsed generator keeps its statistics.
        trainer.nets.g.train(name not in COLLAPSES)
        with trainer.nets.g.register_forward_pre_hook(narrow if name in COLLAPSES else lambda *_: None):
            runs.append({"name": name, "rows": start + run.checks(CHECKS - ONSET), "spread": run.monitor.spread})
    return runs


def untouched(name: str, seed: int) -> list[Run]:
    run = Watched(*UNTOUCHED[name], seed)
    return [{"name": name, "rows": run.checks(CHECKS), "spread": run.monitor.spread}]


def kind(run: Run) -> str:
    if run["name"] in COLLAPSES | DROPS:
        return f"planted: {run['name']}"
    coverage = collapse.smoothed(np.array([row["coverage"] for row in run["rows"]]))
    if coverage.max() < 0.7:
        return "left alone: never covered 7 classes"
    return "left alone: lost 3 classes or more" if coverage[-1] < coverage.max() - 0.25 else "left alone: healthy"


def alarms(run: Run, rise: float) -> dict[str, int | None]:
    """The check at which each signal raises its alarm, under one rule for all."""
    series = {name.upper(): [row[name] for row in run["rows"]] for name in ("sfd", "jsd", "emd")}
    series |= {"falling k": [1 / (row["k"] + 1e-3) for row in run["rows"]]} if "k" in run["rows"][0] else {}
    return {name: collapse.lasting_rise(np.array(values), rise) for name, values in series.items()}


def rows(runs: list[Run], rise: float) -> Iterator[list[str]]:
    """On a planted run, an alarm that comes more than a check before the onset is no hit."""
    for name in sorted({kind(run) for run in runs}, reverse=True):
        group, earliest = [run for run in runs if kind(run) == name], ONSET - 1 if name.startswith("planted") else 0
        cells = []
        for signal in ("SFD", "JSD", "EMD", "falling k"):
            found = [alarms(run, rise)[signal] for run in group if signal in alarms(run, rise)]
            cells.append(f"{sum(check is not None and check >= earliest for check in found)} of {len(found)}")
        series = [[[row[name] for row in run["rows"]] for name in ("sfd", "pixel_spread")] for run in group]
        verdicts = [
            collapse.detect(range(CHECKS), *each, run["spread"]) for each, run in zip(series, group, strict=True)
        ]
        steps = [each.collapse_step for each in verdicts if (each.collapse_step or -1) >= earliest]
        late = f", at most {max(steps) - ONSET} checks late" if earliest and steps else ""  # type: ignore[operator,type-var]
        yield [name, *cells, f"{len(steps)}{late}", str(sum(bool(each.never_diverse) for each in verdicts))]


@click.command(help=__doc__)
@click.option("--seeds", default="0,1")
@click.option("--keep", type=click.Path(path_type=Path), help="A JSON file for the series, read if it exists.")
def main(seeds: str, keep: Path | None) -> None:
    if keep and keep.exists():
        runs = json.loads(keep.read_text())
    else:
        COVERAGE.obtain_weights(prepare(DataSpec(name="fashion-mini")))
        jobs = [delayed(planted)(int(seed)) for seed in seeds.split(",")]
        jobs += [delayed(untouched)(name, int(seed)) for seed in seeds.split(",") for name in UNTOUCHED]
        runs = [run for batch in Parallel(-1)(jobs) for run in batch]
        if keep:
            keep.write_text(json.dumps(runs))
    for rise in (1.25, 1.5, 2):
        print(f"\nAlarms at a lasting rise to {rise} times the best so far")
        print_table(["Runs", "SFD", "JSD", "EMD", "Falling k", "`collapsed`", "`never_diverse`"], rows(runs, rise))


if __name__ == "__main__":
    main()
