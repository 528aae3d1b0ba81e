"""The rows of samples and generators that were made elsewhere. They have no seed, no updates and no training time."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from bench.files import write_text
from bench.settings import Frozen
from bench.store.diversity import diversity_columns
from bench.store.plan import PlannedOutside, stored_plans
from bench.store.protocol import MetricRequest
from bench.store.record import FORMAT_VERSION, MetricResult, readable
from bench.store.rows import score_columns
from bench.store.run_folder import RunFolder
from bench.store.schema import Row

FOLDER = "outside"


def folder_of(results: Path, run_id: str) -> RunFolder:
    """It holds a record, and `sheet(0)`."""
    return RunFolder(results / FOLDER / run_id)


class OutsideRecord(Frozen):
    format: int = FORMAT_VERSION
    scored: tuple[MetricResult, ...] = ()
    g_parameters: int | None = None
    bench_version: str | None = None
    torch_version: str | None = None

    @classmethod
    def read(cls, results: Path, run_id: str) -> "OutsideRecord":
        """Empty if it is lost; running the grid scores the row again."""
        return readable(cls, folder_of(results, run_id).record) or cls()

    def write(self, results: Path, run_id: str) -> None:
        write_text(folder_of(results, run_id).record, self.model_dump_json())

    def missing_metrics(self, measures: Iterable[MetricRequest]) -> list[MetricRequest]:
        return [measure for measure in measures if all(measure != each.measure for each in self.scored)]


def is_pending(results: Path, planned: PlannedOutside) -> bool:
    record, sheet = OutsideRecord.read(results, planned.run_id), folder_of(results, planned.run_id).sheet(0)
    return record.bench_version is None or bool(record.missing_metrics(planned.measures)) or not sheet.exists()


def rows_of(results: Path, planned: PlannedOutside) -> tuple[list[Row], list[Row]]:
    """For the results and for the scores; none while it waits."""
    if (record := OutsideRecord.read(results, planned.run_id)).bench_version is None:
        return [], []
    place = planned.model_dump(include={"run_id", "variant", "dataset", "variant_arm", "dataset_arm"})
    shown = [each for each in record.scored if planned.shows(each.measure)]
    row = place | record.model_dump(exclude={"format", "scored"}) | score_columns(shown, planned.protocol)
    row |= {"status": "ok", "source": planned.source, "eval_seconds": sum(each.seconds for each in shown)}
    row |= {"settings": json.dumps(planned.settings), "data_hash": planned.data_hash}
    scores = [
        place | each.measure.model_dump(include={"samples", "reference", "revision"}) | score.model_dump()
        for each in record.scored
        for score in each.scores
    ]
    return [row | diversity_columns(row)], scores


def superseded_outside(results: Path, current: Iterable[PlannedOutside]) -> Iterator[tuple[str, PlannedOutside]]:
    """Those of earlier grids, each with the newest grid that has it."""
    if not (results / FOLDER).exists():
        return
    taken = {each.run_id for each in current}
    for grid, plan in stored_plans(results):
        for each in plan.outside:
            if each.run_id not in taken and folder_of(results, each.run_id).record.is_file():
                yield grid, each
        taken |= {each.run_id for each in plan.outside}
