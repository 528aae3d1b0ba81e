"""One run's record, as rows of the results and scores tables."""

import json
from collections.abc import Iterator

from bench.store.diversity import diversity_columns
from bench.store.metrics import COLUMNS
from bench.store.plan import Length, PlannedRun
from bench.store.protocol import MetricRequest
from bench.store.record import Accuracy, Clocks, MetricResult, Record, Snapshot
from bench.store.schema import IDENTITY, RESULTS, SUPERSEDED, Row

_RESERVED = {*RESULTS.names, *SUPERSEDED.names} - {"precision"}
_AS_STORED = {"g_parameters", "d_parameters", "network_evaluations", "sample_seconds"}
_AS_STORED |= {"execution_note", "bench_version", "torch_version"}


def identity(run: PlannedRun) -> Row:
    return {name: getattr(run, name) for name in IDENTITY.names}


def _work(run: PlannedRun, d_steps: int, g_steps: int) -> Row:
    return {"d_steps": d_steps, "g_steps": g_steps, "images_seen": d_steps * run.batch_size}


def _times(clocks: Clocks) -> Row:
    conditions = clocks.conditions.model_dump() if clocks.conditions else {}
    return conditions | clocks.model_dump(include={"train_seconds", "setup_seconds", "contended"})


def _ema_revision(run: PlannedRun, measure: MetricRequest) -> Row:
    return {"ema_revision": measure.ema_revision if run.settings.get("ema") else None}


def _shown(run: PlannedRun, snapshot: Snapshot) -> list[MetricResult]:
    return [scored for scored in snapshot.scored if run.shows(scored.measure)]


def score_columns(shown: list[MetricResult], protocol: MetricRequest) -> Row:
    row: Row = {}
    for score in (score for scored in shown for score in scored.scores):
        row[COLUMNS.get(score.metric, score.metric)] = score.value
        if score.metric == "fid":
            row |= {
                "fid_features": score.features,
                "fid_weights": score.weights,
                "fid_reference": protocol.reference,
                "fid_samples": score.fake_samples,
                "fid_real_samples": score.real_samples,
            }
    return row


def _measured(run: PlannedRun, record: Record, snapshot: Snapshot) -> Row:
    row = snapshot.model_dump(include=_AS_STORED)
    row |= _work(run, snapshot.d_steps, snapshot.g_steps) | _times(snapshot.clocks)
    row |= snapshot.accuracies.get(run.accuracy_revision, Accuracy()).model_dump() | snapshot.collapse.model_dump()
    row |= {"d_accuracy_revision": run.accuracy_revision} | _ema_revision(run, run.protocol)
    row["d_edge_share"] = snapshot.d_weights and snapshot.d_weights.edge_share
    # Only what a run of this length alone would have evaluated counts, not the grid's shorter lengths.
    earlier = [record.snapshots[stop] for stop in run.every if stop < snapshot.d_steps and stop in record.snapshots]
    taken = [scored for seen in (*earlier, snapshot) for scored in _shown(run, seen)]
    seconds = [seen.seconds for seen in (*earlier, snapshot)] + [scored.seconds for scored in taken]
    row["eval_seconds"] = snapshot.clocks.monitor_seconds + sum(seconds)
    asked_fid = tuple(measure for measure in run.measures if measure.metric == "fid")
    whole = not record.open_stops((stop for stop in run.every if stop < snapshot.d_steps), asked_fid)
    row |= score_columns(_shown(run, snapshot), run.protocol)
    if whole and "fid" in row:
        row["fid_best"] = min(score.value for scored in taken for score in scored.scores if score.metric == "fid")
    return row | diversity_columns(row)


def _outcome(run: PlannedRun, record: Record, error: str | None, length: Length) -> Row | None:
    if record.divergence and record.diverged_by(length.d_steps):
        end = record.divergence
        return {"status": "diverged", "error": end.reason} | _work(run, end.d_steps, end.g_steps) | _times(end.clocks)
    if not record.has_finished(length.d_steps):
        return None if error is None else {"status": "failed", "error": error}
    snapshot = record.snapshots[length.d_steps]
    # A finished row stays, with null for a score that is still to come or that failed.
    errors = [scored.error for scored in _shown(run, snapshot)] + [
        error if snapshot.missing_metrics(run.measures) else None
    ]
    return {"status": "ok", "error": next(filter(None, errors), None)} | _measured(run, record, snapshot)


def unscored(run: PlannedRun, record: Record) -> int:
    """The finished rows that wait for a score."""
    return sum(
        record.has_finished(length.d_steps)
        and bool(
            record.open_stops([*(stop for stop in run.every if stop < length.d_steps), length.d_steps], run.measures)
        )
        for length in run.lengths
    )


def result_rows(run: PlannedRun, record: Record, error: str | None) -> Iterator[Row]:
    """A row per length that has an outcome; one that is still waiting has none."""
    cell = identity(run) | {f"{key}_setting" if key in _RESERVED else key: value for key, value in run.swept.items()}
    cell |= {"precision": run.settings["precision"], "settings": json.dumps(run.settings)}
    cell |= {"data_hash": run.data_hash, "code_hash": run.code_hash, "objective": run.objective}
    cell["baseline"] = run.baseline
    cell["departures"] = None if run.departures is None else json.dumps(run.departures, ensure_ascii=False)
    for length in run.lengths:
        if outcome := _outcome(run, record, error, length):
            yield cell | length.model_dump(exclude={"d_steps"}) | outcome


def score_rows(run: PlannedRun, record: Record) -> Iterator[Row]:
    for snapshot in (record.snapshots[stop] for stop in run.stops if stop in record.snapshots):
        place = identity(run) | _work(run, snapshot.d_steps, snapshot.g_steps)
        place |= {"epochs": snapshot.d_steps / run.batches_per_epoch, "train_seconds": snapshot.clocks.train_seconds}
        for scored in snapshot.scored:
            asked = scored.measure.model_dump(include={"samples", "reference", "revision"})
            asked |= _ema_revision(run, scored.measure)
            yield from (place | asked | score.model_dump() for score in scored.scores)
        for revision in sorted(snapshot.accuracies.keys() - {run.accuracy_revision}):
            values = snapshot.accuracies[revision].model_dump(exclude_none=True)
            yield from (
                place | {"metric": name, "value": value, "revision": revision} for name, value in values.items()
            )
