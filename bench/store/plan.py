"""The current grid's cells, as a results folder keeps them. Runs that no cell names are not reported."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from bench.errors import InputError
from bench.files import write_text
from bench.settings import Frozen
from bench.store.protocol import Measure, current_revision
from bench.store.record import FORMAT_VERSION, read_model

PLAN = "plan.json"


class Length(Frozen):
    epochs: float
    steps: int | None
    """The generator updates asked for, in a grid that counts those."""
    d_steps: int


class PlannedRun(Frozen):
    run_id: str = Field(pattern=r"^\w+$")
    variant: str
    dataset: str
    variant_arm: str
    dataset_arm: str
    """The labels, with the settings that tell apart the runs which share them."""
    architecture: str
    batch_size: int
    seed: int
    role: Literal["trial", "winner"] | None = None
    trial: int | None = None
    """In a tuned grid, a run is a trial of the search, or the winning trial on a fresh seed."""
    batches_per_epoch: int
    data_hash: str
    code_hash: str
    settings: dict[str, Any]
    """The resolved `train` keys and the variant's own."""
    swept: dict[str, Any]
    lengths: tuple[Length, ...]
    every: tuple[int, ...]
    """The periodic evaluations, in discriminator updates."""
    measures: tuple[Measure, ...]
    protocol: Measure
    """FID under the grid's `evaluate`, whether or not the grid asks for that metric."""
    cost: float
    """A rough guess at the CPU seconds of one update, to order runs and to weigh progress."""

    @property
    def stops(self) -> list[int]:
        return sorted({*self.every, *(length.d_steps for length in self.lengths)})

    @property
    def title(self) -> str:
        which = f"trial {self.trial}" if self.role == "trial" else f"seed {self.seed}"
        return f"{self.variant_arm} on {self.dataset_arm}, batch {self.batch_size}, {which}"

    def shows(self, measure: Measure) -> bool:
        """Whether a score belongs in `results.parquet`; one that `bench rescore` added may."""
        own = self.protocol
        same_extractor = measure.features is None or (measure.features, measure.weights) == (own.features, own.weights)
        same_protocol = same_extractor and (measure.samples, measure.reference) == (own.samples, own.reference)
        same_protocol &= measure.revision == current_revision(measure.metric, measure.features)
        asked = [asked for asked in self.measures if asked.metric == measure.metric]
        return measure in asked if asked else same_protocol


class Plan(Frozen):
    format: int = FORMAT_VERSION
    runs: tuple[PlannedRun, ...]
    evaluation: dict[str, Any]
    """The grid's `evaluate` keys, which `bench rescore` starts from."""
    to_come: int = 0
    """Runs of winners whose searches have not ended."""

    @property
    def cells(self) -> int:
        return sum(len(run.lengths) for run in self.runs)

    @property
    def distinct(self) -> list[PlannedRun]:
        """Two labels may name one run."""
        return list({run.run_id: run for run in self.runs}.values())

    @classmethod
    def read(cls, results: Path) -> "Plan":
        if not (results / PLAN).is_file():
            raise InputError(f"{results}: not a folder that `bench run` wrote: it has no {PLAN}")
        return read_model(cls, results / PLAN)

    def write(self, results: Path) -> None:
        write_text(results / PLAN, self.model_dump_json())


def real_sheet(results: Path, data_hash: str) -> Path:
    return results / "real" / f"{data_hash}.png"


def newest_results(root: Path = Path("results")) -> Path:
    marks = [*root.glob(f"*/{PLAN}"), *root.glob("*/results.parquet")]
    if not marks:
        raise InputError(f"no results under {root.resolve()}; run `bench run --grid quick.yaml`, or name a folder")
    return max(marks, key=lambda path: path.stat().st_mtime_ns).parent
