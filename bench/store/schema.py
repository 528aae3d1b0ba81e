"""The declared columns of the three tables. Swept settings and variants' own statistics come on top."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from bench.errors import InputError, first_line
from bench.files import atomic
from bench.store.metrics import COLUMNS, MONITORED
from bench.store.record import FORMAT_VERSION, Damaged

Row = dict[str, Any]
TEXT, WHOLE, REAL, FLAG = pa.string(), pa.int64(), pa.float64(), pa.bool_()


def _columns(*groups: tuple[pa.DataType, str]) -> pa.Schema:
    return pa.schema([(name, kind) for kind, names in groups for name in names.split()])


_RUN = (TEXT, "run_id variant dataset variant_arm dataset_arm architecture role"), (WHOLE, "batch_size seed trial")
IDENTITY = _columns(*_RUN)
_WORK = WHOLE, "d_steps g_steps images_seen"

RESULTS = _columns(
    *_RUN,
    (REAL, "epochs"),
    (WHOLE, "steps images"),
    (REAL, "seconds"),
    (TEXT, "status error source"),
    _WORK,
    (WHOLE, "g_parameters d_parameters"),
    (REAL, "train_seconds eval_seconds setup_seconds sample_seconds"),
    (WHOLE, "network_evaluations"),
    (TEXT, "device"),
    (WHOLE, "threads runs_per_device"),
    (TEXT, "precision execution execution_note"),
    (FLAG, "contended"),
    (REAL, "d_accuracy d_accuracy_real d_accuracy_fake d_auc"),
    (WHOLE, "d_accuracy_revision"),
    (REAL, "d_edge_share fid fid_best"),
    (TEXT, "fid_features fid_weights fid_reference"),
    (WHOLE, "fid_samples fid_real_samples ema_revision"),
    (REAL, " ".join(column for column in COLUMNS.values() if column != "fid")),
    (FLAG, "collapsed"),
    (WHOLE, "collapse_step"),
    (FLAG, "never_diverse"),
    (TEXT, "diversity"),
    (TEXT, "baseline departures objective settings data_hash code_hash bench_version torch_version"),
)
SCORES = _columns(
    *_RUN,
    _WORK,
    (REAL, "epochs train_seconds"),
    (TEXT, "metric"),
    (REAL, "value"),
    (TEXT, "features weights reference"),
    (WHOLE, "samples real_samples fake_samples revision ema_revision"),
)
OF_SAMPLES = [*MONITORED, "pixel_spread"]
"""The history's columns that describe generated samples."""
RUN_HISTORY = _columns(
    _WORK,
    (REAL, "epochs train_seconds d_loss g_loss d_loss_std g_loss_std d_accuracy d_accuracy_real d_accuracy_fake k"),
    (REAL, " ".join(OF_SAMPLES)),
    (WHOLE, "d_accuracy_revision ema_revision"),
)
HISTORY = pa.unify_schemas([IDENTITY, RUN_HISTORY])

SUPERSEDED = _columns((FLAG, "superseded"), (TEXT, "superseded_grid"))
TAKEN_IN_HISTORY = {*HISTORY.names, *SUPERSEDED.names} - {"k"}
"""The names that a variant's statistic cannot have."""


def _further_column(values: list[Any]) -> pa.Array:
    kinds = {type(value) for value in values} - {type(None)}
    if kinds <= {int, float} or kinds in ({str}, {bool}):
        return pa.array(values, None if kinds else REAL)
    return pa.array([value if value is None or isinstance(value, str) else json.dumps(value) for value in values])


def to_table(rows: Sequence[Row], schema: pa.Schema) -> pa.Table:
    table, declared = pa.Table.from_pylist(rows, schema), set(schema.names)
    for name in dict.fromkeys(name for row in rows for name in row if name not in declared):
        table = table.append_column(name, _further_column([row.get(name) for row in rows]))
    return table


def table_bytes(table: pa.Table, facts: Mapping[str, int | str] | None = None) -> bytes:
    metadata, sink = {"gan_bench": json.dumps({"format": FORMAT_VERSION, **(facts or {})})}, pa.BufferOutputStream()
    pq.write_table(table.replace_schema_metadata(metadata), sink, compression="zstd", write_page_checksum=True)
    return sink.getvalue().to_pybytes()


def write_table(path: Path, table: pa.Table, facts: Mapping[str, int | str] | None = None) -> None:
    with atomic(path) as partial:
        partial.write_bytes(table_bytes(table, facts))


def facts_of(table: pa.Table) -> dict[str, Any]:
    return json.loads((table.schema.metadata or {}).get(b"gan_bench", "{}"))


def read_table(path: Path, content: bytes | None = None) -> pa.Table:
    try:
        with pq.ParquetFile(pa.BufferReader(content) if content else path, page_checksum_verification=True) as file:
            table, rows = file.read(use_threads=False), file.metadata.num_rows
        if len(table) != rows:
            raise OSError("rows are missing")
    except (pa.ArrowException, OSError) as error:
        raise Damaged(f"{path}: missing or damaged ({first_line(error)})") from None
    if (version := facts_of(table).get("format", FORMAT_VERSION)) > FORMAT_VERSION:
        raise InputError(f"{path}: written by a newer gan-bench (format {version}); upgrade")
    return table
