"""Figures from the literature. They get tables of their own, and meet a measured score only under the same protocol."""

from collections.abc import Iterator

from bench.report.analysis.comparable import MIXTURES, comparable_scores
from bench.report.analysis.seeds import tally
from bench.report.analysis.settings import settings_of
from bench.report.analysis.study import CELL, LoadedResults
from bench.report.analysis.wording import sentences
from bench.report.render.cells import LEGEND, MISSING, ROW_TITLES, number, over_seeds, whole
from bench.report.render.document import Cell, Table
from bench.store.protocol import STANDARD_WEIGHTS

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


STUDIOGAN = "StudioGAN, best checkpoint"
RECIPES = {
    ("sngan", "resnet", False): (16.77, "100,000 generator updates", "Mimicry"),
    ("sngan-projection", "resnet", True): (9.01, "100,000 generator updates", STUDIOGAN),
    ("biggan", "biggan", True): (4.16, "100,000 generator updates", STUDIOGAN),
    ("stylegan2-ada", "stylegan2", True): (2.31, "62 million images", STUDIOGAN),
    ("r3gan", "r3gan", True): (1.96, MISSING, "Huang et al. 2025, second-hand from leaderboards"),
    ("flow-matching", "unet", False): (2.07, "1,800 epochs", "facebookresearch/flow_matching, 50 evaluations"),
}
"""FID on CIFAR-10, by the label in the shipped grid, the architecture, and whether it uses the classes."""
RECIPE_SAMPLES = 50_000
RECIPES_CAPTION = (
    "FID on CIFAR-10 beside the published figure. Both take the standard Inception weights, and 50,000 samples "
    "against the 50,000 training images. A row is matched by its label, its architecture and its use of classes, "
    "so compare the lengths, and any setting that you changed."
)


def recipe_tables(study: LoadedResults) -> Iterator[Table]:
    scores = study.scores[(study.scores.dataset == "cifar10") & (study.scores.reference == "train")]
    scores = scores[(scores.weights == STANDARD_WEIGHTS) & (scores.features == "inception")]
    scores = scores[(scores.fake_samples == RECIPE_SAMPLES) & (scores.real_samples == RECIPE_SAMPLES)]
    rows: list[list[Cell | str]] = []
    for comparable in comparable_scores(scores, ["fid"]):
        for (_, name, size, length), own in comparable.final(study).groupby(CELL, sort=False):
            settings = settings_of(own)[0]
            key = own.variant.iloc[0], settings["architecture"], settings["conditioning"] != "none"
            if recipe := RECIPES.get(key):
                ours = [over_seeds(tally(own, [], column)[()]) for column in ("value", "best")]
                rows.append([name, whole(size), length, *ours, number(recipe[0], "g"), *recipe[1:]])
    if rows:
        header = [*ROW_TITLES, "FID at the end", "Best FID", "Published FID", "Published length", "Published by"]
        yield Table("published-recipes", sentences(RECIPES_CAPTION, LEGEND), header, rows, main=True)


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
