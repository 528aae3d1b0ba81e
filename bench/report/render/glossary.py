"""Titles for tables and figures, and what the report's terms mean."""

import re
from functools import cache

from bench.report.render.document import Picture, Table

TITLES = {
    "ablation": "What each addition changes",
    "ranks": "Ranks across data sets",
    "budgets": "The same runs under three budgets",
    "standings": "Who is ahead of whom",
    "pairs": "The test of every pair",
    "scores": "Every score",
    "settings": "Settings and network sizes",
    "equal-time": "Scores at equal training time",
    "time-to-target": "Time to reach a score",
    "time-by-batch": "Training time by batch size",
    "time-by-length": "Training time by length",
    "time": "Training time",
    "throughput": "Training speed",
    "sampling": "The cost of a sample",
    "accuracy": "Discriminator accuracy",
    "dynamics": "How noisy the losses are",
    "signals": "Which pixel distance notices lost classes",
    "collapse": "Mode collapse",
    "tuning-by-trials": "What more trials buy",
    "tuning-by-time": "What more time for tuning buys",
    "tuning": "What the search found",
    "trouble": "Runs to be wary of",
    "published-recipes": "Our FID beside the published one",
    "published": "Figures from the literature",
    "(samples|mixture)-over-training": "Samples as training goes on",
    "samples-by-class": "Real and generated samples, by class",
    "samples|mixture": "Real and generated samples",
    "pareto": "The best score for each training time",
    "losses": "Losses during training",
    "weights": "The discriminator's weights",
    "k": "The balance of the two losses",
    "distances": "Pixel distances during training",
    ".*-by-step": "{} by generator updates",
    ".*-by-time": "{} by training time",
    ".*-final": "{} at the end of training",
    ".*-best": "{} at each run's best",
}
"""By the start of the file's name. The first that fits counts. `{}` is the score that opens the caption."""

TERMS = {
    "FID": "Fréchet Inception distance: how far the features of generated and real images lie apart. Lower is better.",
    "FD": "FID's formula on the features of another network, which is named in brackets. Lower is better. It cannot be "
    "compared with published FIDs.",
    "KID|KD": "Kernel distance between real and generated features. Lower is better, and 0 means no difference.",
    "IS": "Inception score: how distinct and how varied the samples' predicted classes are. Higher is better.",
    "intra FID": "The Fréchet distance within each class, averaged over the classes.",
    "SFD": "Simplified Fréchet distance: the gap in each pixel's mean and deviation. Lower is better.",
    "EMD": "Earth mover's distance between real and generated pixel values. Lower is better.",
    "JSD": "Jensen-Shannon divergence between real and generated pixel values. Lower is better.",
    "SWD": "Sliced Wasserstein distance between real and generated patches. Lower is better.",
    "AUC": "The chance that the discriminator rates a real sample above a generated one. Guessing gives 0.5.",
    "hellinger": "The distance from the generated points to the true mixture, from 0 (equal) to 1 (no overlap).",
    "matched": "The share of points that lie near a mode, with no mode counted beyond its share of the data.",
    "modes covered": "The modes that get at least a fifth of their due share of points.",
    "modes": "The separate clusters of the data. The score counts a mode once a single sample lies near it.",
    "high quality": "The share of points within three standard deviations of a mode.",
    "reverse KL|class KL": "How unevenly the samples are spread over the modes or classes, beside the data. 0 is even.",
    "class coverage": "The share of the classes that get at least a fifth of their due share of samples.",
    "class accuracy": "The share of samples that a classifier of real data puts into the class asked for.",
    "GAN train": "The accuracy on real images of a classifier that learnt from generated ones.",
    "recall": "The share of real images that lie near a generated one: variety. Precision is the reverse: fidelity.",
    "vendi": "The effective number of distinct samples.",
    "authenticity": "The share of samples further from their nearest training image than its own neighbour is.",
    "copies": "The share of samples that nearly equal a training image.",
    "budget": "What all variants had equally: real images, generator updates or training time.",
    "generator updates": "Steps of the generator's optimiser. With five critic steps, an epoch has a fifth as many.",
    "arm|arms": "One variant with one choice of its settings: a row of the tables.",
    "seed|seeds": "One training run from its own random start. “n=5” is five of them, and ± their standard deviation.",
    "wins|winner": "Ahead of every rival by a test over the seeds.",
    "ranks first": "Has the best seeds on the whole, which may be chance.",
    "Ahead of": "The numbers (column “No.”) of the variants that this one beats by a test over the seeds.",
    "adjusted p": "How easily chance gives such a lead, allowing for the report's other tests. Up to 0.05 counts.",
    "diverged": "Training gave NaN or infinite values. Such a seed ranks last, and is not in the mean.",
    "never diverse": "The samples were nearly alike throughout training.",
    "†": "The time was taken while other processes competed for the device, so it may be too long.",
    "≈": "Interpolated between the two evaluations around it.",
}
"""By a term, or by several with one meaning."""


def title_of(part: Table | Picture) -> str:
    found = (title for start, title in TITLES.items() if re.match(rf"({start})(-|$)", part.name))
    score = re.match(r"(.*?), (lower|higher) is better", part.caption)
    return next(found, part.name.replace("-", " ").capitalize()).format(score[1] if score else "Score")


@cache
def _pattern(term: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-])({term})(?![\w-])", 0 if term.isupper() else re.IGNORECASE)


def terms_in(text: str) -> dict[str, str]:
    """Each under the spelling that the glossary has first."""
    return {term.partition("|")[0]: meaning for term, meaning in TERMS.items() if _pattern(term).search(text)}
