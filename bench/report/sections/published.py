"""Figures from the literature. They get tables of their own, and never meet a measured score."""

from collections.abc import Iterator

from bench.report.analysis.study import LoadedResults
from bench.report.render.cells import MISSING, number
from bench.report.render.document import Cell, Table

DATASETS = "mnist", "fashion-mnist", "cifar10", "celeba"
LUCIC, KIM = "Lucic et al. 2018", "Kim et al. 2020"
FID: dict[tuple[str, str], tuple[tuple[float, float] | None, ...]] = {
    ("MM GAN", LUCIC): ((9.8, 0.9), (29.6, 1.6), (72.7, 3.6), (65.6, 4.2)),
    ("NS GAN", LUCIC): ((6.8, 0.5), (26.5, 1.6), (58.5, 1.9), (55.0, 3.3)),
    ("LSGAN", LUCIC): ((7.8, 0.6), (30.7, 2.2), (87.1, 47.5), (53.9, 2.8)),
    ("WGAN", LUCIC): ((6.7, 0.4), (21.5, 1.6), (55.2, 2.3), (41.3, 2.0)),
    ("WGAN GP", LUCIC): ((20.3, 5.0), (24.5, 2.1), (55.8, 0.9), (30.0, 1.0)),
    ("DRAGAN", LUCIC): ((7.6, 0.4), (27.7, 1.2), (69.8, 2.0), (42.3, 3.0)),
    ("BEGAN", LUCIC): ((13.1, 1.0), (22.9, 0.9), (71.4, 1.6), (38.9, 0.9)),
    ("SFGAN", KIM): (None, None, (68.4, 1.3), (38.1, 0.8)),
}
FID_CAPTION = (
    "Published FID, not measured here and not comparable with the other tables. "
    "Lucic et al. (“Are GANs Created Equal?”, Table 2, as reprinted by Dai and Wipf and by Kim et al.) tuned each "
    "model over 100 trials, kept the best checkpoint, removed outlier runs, and compared 10,000 samples with "
    "10,000 test images. Kim et al. (the SFGAN paper, Table 5) state no sample count or reference."
)

MIXTURES = "ring8", "grid25"
VEEGAN, PACGAN = "Srivastava et al. 2017", "Lin et al. 2018"
MODES: dict[tuple[str, str], tuple[tuple[float, float], ...]] = {
    ("GAN", VEEGAN): ((1, 99.3), (3.3, 0.5)),
    ("Unrolled GAN", VEEGAN): ((7.6, 35.6), (23.6, 16)),
    ("VEEGAN", VEEGAN): ((8, 52.9), (24.6, 40)),
    ("GAN", PACGAN): ((6.3, 98.2), (17.3, 94.8)),
    ("PacGAN2", PACGAN): ((7.9, 95.6), (23.8, 91.3)),
}
"""On each mixture, the modes captured and the percentage of high quality."""
MODES_CAPTION = (
    "Published counts, not measured here: the means of five runs in the VEEGAN paper and of ten in the PacGAN paper. "
    "Each has its own networks and lengths, which is enough to take the plain GAN from 1 mode of the ring to 6.3."
)


def _cell(score: tuple[float, float] | None) -> Cell | str:
    return Cell(f"{score[0]} ± {score[1]}", {"mean": score[0], "sd": score[1]}) if score else MISSING


def _fid_tables(datasets: set[str]) -> Iterator[Table]:
    shown = [index for index, name in enumerate(DATASETS) if name in datasets]
    rows: list[list[Cell | str]] = [
        [*key, *(_cell(scores[index]) for index in shown)]
        for key, scores in FID.items()
        if any(scores[index] for index in shown)
    ]
    if rows:
        yield Table("published", FID_CAPTION, ["Model", "Published by", *(DATASETS[index] for index in shown)], rows)


def _modes_tables(datasets: set[str]) -> Iterator[Table]:
    if shown := [index for index, name in enumerate(MIXTURES) if name in datasets]:
        titles = [f"{MIXTURES[index]}: {what}" for index in shown for what in ("modes", "high quality")]
        rows: list[list[Cell | str]] = [[*key] for key in MODES]
        for row, counts in zip(rows, MODES.values(), strict=True):
            for modes, percent in (counts[index] for index in shown):
                row += [number(modes, "g"), number(round(percent / 100, 3), "g")]
        yield Table("published-modes", MODES_CAPTION, ["Model", "Published by", *titles], rows)


def published_tables(study: LoadedResults) -> list[Table]:
    """For those of the study's data sets that have any."""
    datasets = set(study.results.dataset)
    return [*_fid_tables(datasets), *_modes_tables(datasets)]
