"""Scoring an outside row under a grid's protocol."""

from pathlib import Path

import torch

from bench.data.dataset import Dataset, DatasetInfo
from bench.errors import InputError
from bench.metrics.evaluation import Evaluation
from bench.runner.evaluator import compute_metrics
from bench.runner.outside import SOURCES, Opened
from bench.runner.sheets import write_sheet
from bench.store.metrics import UNTRAINED
from bench.store.outside import OutsideRecord, folder_of
from bench.store.plan import PlannedOutside
from bench.store.protocol import MetricRequest, Score
from bench.version import VERSION


def measures_of(evaluation: Evaluation, opened: Opened, data: DatasetInfo) -> tuple[MetricRequest, ...]:
    conditional = opened.sampler.labels(1) is not None
    measures = tuple(each for each in evaluation.measures(data, conditional) if each.metric not in UNTRAINED)
    if (needed := max((each.samples for each in measures), default=0)) > opened.count:
        raise InputError(
            f"it has {opened.count:,} samples, and every row is scored on {needed:,}; "
            f"supply more, or set `samples: {opened.count}` under `evaluate`, for all rows alike"
        )
    return measures


def score_outside(
    planned: PlannedOutside, dataset: Dataset, evaluation: Evaluation, results: Path, device: torch.device
) -> list[Score]:
    """Returns the scores that its record lacked."""
    opened = SOURCES[planned.source](**planned.settings).open(dataset, device)
    if opened.id_on(dataset.hash) != planned.run_id:
        raise InputError("its files have changed since the grid was planned; run the grid again")
    weights, folder = evaluation.obtain_weights(dataset), folder_of(results, planned.run_id)
    folder.path.mkdir(parents=True, exist_ok=True)
    with folder.lock():
        record = OutsideRecord.read(results, planned.run_id)
        measures = record.missing_metrics(measures_of(evaluation, opened, dataset))
        taken = tuple(compute_metrics(opened.sampler, dataset, measures, weights))
        if error := next((each.error for each in taken if each.error), None):
            raise InputError(error)
        write_sheet(folder.sheet(0), opened.sampler, dataset)
        OutsideRecord(
            scored=record.scored + taken,
            g_parameters=opened.parameters,
            bench_version=VERSION,
            torch_version=str(torch.__version__),
        ).write(results, planned.run_id)
    return [score for each in taken for score in each.scores]
