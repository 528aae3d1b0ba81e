"""Titles for tables and figures, and what the report's terms mean."""

import re
from collections.abc import Iterable
from functools import cache

from bench.report.render.document import Findings, Glossary, Part, Picture, Table

TITLES = {
    "ablation": "What each addition changes in {}",
    "ranks": "Ranks across data sets",
    "budgets": "{} under three budgets",
    "standings": "Who is ahead of whom in {}",
    "pairs": "The test of every pair",
    "scores": "Every score",
    "settings": "Settings and network sizes",
    "equal-time": "{} at equal training time",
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
    "trouble": "What went wrong in each run",
    "published-recipes": "Our FID beside the published one",
    "published": "Scores from the literature",
    "(samples|mixture)-over-training": "Samples as training goes on",
    "samples-by-class": "Real and generated samples, by class",
    "samples|mixture": "Real and generated samples",
    "pareto": "The best {} for each training time",
    "losses": "Losses during training",
    "weights": "The discriminator's weights",
    "k": "BEGAN's balance k",
    "distances": "Pixel distances during training",
    ".*-by-seed": "{} of every seed",
    ".*-by-step": "{} by generator updates",
    ".*-by-time": "{} by training time",
    ".*-final": "{} at the end of training",
    ".*-best": "{} at each run's best evaluation",
}
"""By the start of the file's name. The first that fits counts. `{}` is the score that the caption names."""

TERMS = {
    "FID": "FID, the Fréchet Inception distance, says how far the features of generated and real images lie apart. "
    "Lower is better.",
    "FD": "FD, the Fréchet distance, says how far the features of generated and real images lie apart. Lower is "
    "better. It is FID's formula on another network, so it cannot be compared with published FIDs.",
    "classifier": "The classifier is a small network that was trained on the real images of the data set.",
    "inception-torchvision": "These are torchvision's Inception weights, not the standard ones.",
    "DINOv2": "DINOv2 is a pretrained vision transformer. Papers use its size ViT-L.",
    "feature weights": "The start of a checksum of the network that gave the features. Scores with other weights "
    "are not comparable.",
    "KID|KD": "Kernel distance between real and generated features. Lower is better, and 0 means no difference.",
    "IS": "Inception score: how distinct and how varied the samples' predicted classes are. Higher is better.",
    "intra FID|intra FD": "The Fréchet distance within each class, averaged over the classes. Lower is better.",
    "FID infinity|FD infinity": "The Fréchet distance, extrapolated to infinitely many samples. Lower is better.",
    "SFD": "SFD, the simplified Fréchet distance, is the gap in each pixel's mean and deviation. Lower is better.",
    "EMD": "Earth mover's distance between real and generated pixel values. Lower is better.",
    "JSD": "Jensen-Shannon divergence between real and generated pixel values. Lower is better.",
    "SWD": "Sliced Wasserstein distance between real and generated patches. Lower is better.",
    "AUC": "The chance that the discriminator rates a real sample above a generated one. Guessing gives 0.5.",
    "hellinger": "The Hellinger distance from the generated points to the true mixture goes from 0 (equal) to 1 (no "
    "overlap). Lower is better.",
    "matched": "The share of points that lie near a mode, with no mode counted beyond its share of the data. Higher "
    "is better, but it punishes slight blur more than lost modes.",
    "modes covered": "The modes that get at least a fifth of their due share of samples. Noise covers none.",
    "modes": "Modes are the separate clusters of the data. As a score, a mode counts once a single sample lies in it.",
    "high quality": "The share of points within three standard deviations of a mode.",
    "reverse KL|class KL": "How unevenly the samples are spread over the modes or classes, beside the data. 0 is even.",
    "class coverage": "The share of the classes that get at least a fifth of their due share of samples.",
    "class accuracy": "The share of samples that a classifier of real data puts into the class asked for.",
    "GAN train": "The accuracy on real images of a classifier that learnt from generated ones.",
    "precision": "As a score, the share of samples that lie near a real image: fidelity. Higher is better.",
    "recall": "The share of real images that lie near a generated one: variety. Higher is better.",
    "density": "How many real images a sample lies close to; real samples score about 1. It measures fidelity.",
    "coverage": "The share of real images with a sample among their nearest neighbours: variety. Higher is better.",
    "spacing": "How far apart neighbouring samples lie, as a share of that for real images. Near 0 is collapse.",
    "vendi": "The effective number of distinct samples.",
    "authenticity": "The share of samples further from their nearest training image than its own neighbour is.",
    "copies": "The share of samples that nearly equal a training image. Lower is better.",
    "variant|variants": "One method with one choice of its settings.",
    "grid": "The file that lists the variants, data sets and lengths to train.",
    "budget|budgets": "What all variants had equally: real images, generator updates or training time.",
    "equal real images": "Every variant was trained on the same number of real samples, counting repeats.",
    "generator updates": "Steps of the generator's optimiser. With five critic steps, an epoch has a fifth as many.",
    "d_steps": "Discriminator steps for each generator update.",
    "discriminator norm|d_norm": "The normalisation in the discriminator, such as batch or spectral norm.",
    "noise size|latent": "The number of random values that the generator starts from.",
    "ema": "The decay of the average of the generator's weights, from which samples are drawn. 0 is no average.",
    "seed|seeds": "One training run from its own random start. “n=5” is five of them, and ± their standard deviation.",
    "evaluation|evaluations": "A stop in training at which samples are drawn and scored.",
    "network evaluations": "Passes through a network. A GAN takes one for a sample, and a flow model many.",
    "baseline": "The variant without the addition, against which an ablation measures it.",
    "wins|winner": "Ahead of every rival by a rank test over the seeds.",
    "ranks first|leader": "Its seeds have the best mean rank among all seeds, which may be chance.",
    "Ahead of": "The numbers (column “No.”) of the variants that this one beats by a rank test over the seeds.",
    "adjusted p": "How easily chance gives such a lead, allowing for the report's other tests. Up to 0.05 counts.",
    "false discovery rate": "The share of the claimed leads that may be expected to be chance.",
    "untrained score": "The score of the run's generator before training.",
    "diverged": "Training gave NaN or infinite values. Such a seed ranks last, and is not in the mean.",
    "collapsed": "The samples were varied, and then became nearly alike.",
    "never diverse": "The samples were nearly alike throughout training.",
    "trial|trials": "One run of a random search over a variant's settings.",
    "Pareto front": "The points that no other point beats in both time and score.",
    "eager|compiled": "Whether PyTorch ran the training steps one operation at a time, or compiled them.",
    "†": "The time was taken while other processes competed for the device, so it may be too long.",
    "≈": "Interpolated between the two evaluations around it.",
}
"""By a term, or by several with one meaning. One in small letters may also start with a capital."""


def title_of(part: Table | Picture) -> str:
    found = (title for start, title in TITLES.items() if re.match(rf"({start})(-|$)", part.name))
    score = re.search(r"(?:^|\. )([^.]*?), (?:lower|higher) is better", part.caption)
    title = next(found, part.name.replace("-", " ").capitalize()).format(score[1] if score else "the score")
    batch = re.search(r"-batch-(\d+)(-\d+)?$", part.name)
    return title + (f", batch {batch[1]}" if batch else "")


def _either_case(spelling: str) -> str:
    return f"[{spelling[0]}{spelling[0].upper()}]{spelling[1:]}" if spelling[0].islower() else spelling


def pattern_of(term: str) -> str:
    """For Python and for the page's script."""
    (spellings,) = (key.split("|") for key in TERMS if key.partition("|")[0] == term)
    return rf"(?<![\w-])(?:{'|'.join(map(_either_case, spellings))})(?![\w-])"


@cache
def _compiled(term: str) -> re.Pattern[str]:
    return re.compile(pattern_of(term))


def terms_in(text: str) -> dict[str, str]:
    """Each under the spelling that the glossary has first."""
    meanings = {key.partition("|")[0]: meaning for key, meaning in TERMS.items()}
    return {term: meaning for term, meaning in meanings.items() if _compiled(term).search(text)}


def terms_of(part: Part) -> dict[str, str]:
    match part:
        case Findings(topic, items):
            return terms_in(" ".join([topic, *(text for item in items for text in item.texts)]))
        case Table():
            texts = {cell.text for row in part.cells for cell in row[1:] if not cell.numbers}
            marks = {mark for row in part.cells for cell in row for mark in "†≈" if mark in cell.text}
            return terms_in(" ; ".join([part.full_caption, *part.header[1:], *texts, *marks]))
        case Picture():
            return terms_in(part.caption)
    return {}


def glossary_of(parts: Iterable[Part]) -> Glossary:
    meanings = {term: meaning for part in parts for term, meaning in terms_of(part).items()}
    return Glossary(dict(sorted(meanings.items(), key=lambda item: item[0].lower())))
