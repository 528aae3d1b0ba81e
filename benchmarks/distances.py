"""Table 1 and Figure 3 of Kim et al., corrected: exact values beside those that our estimators give on samples."""

import math
import sys

import numpy as np
import seaborn as sns
import torch
from matplotlib.figure import Figure
from measuring import print_table
from scipy import integrate, special, stats

from bench.metrics.histograms import Histograms
from bench.metrics.scores import pixel_distances as ours

COUNT = 200_000


def estimated(first: np.ndarray, second: np.ndarray, scale: float = 8) -> dict[str, float]:
    """From 8-bit pixels, whose range stands for [-scale, scale]."""
    real, fake = (
        Histograms([((side / scale + 1) * 127.5).round().clip(0, 255).astype("u1")[:, None]], torch.device("cpu"))
        for side in (first, second)
    )
    return {
        "JSD": ours.jensen_shannon(real.shares, fake.shares),
        "EMD": scale * ours.earth_movers_distance(real, fake),
        "SFD": scale * ours.simplified_frechet_distance(real, fake),
    }


def lines(theta: float) -> dict[str, float]:
    return {"JSD": math.log(2) * (theta != 0), "EMD": abs(theta), "SFD": abs(theta)}


def gaussians(delta: float) -> dict[str, float]:
    def divergence(x: float) -> float:
        p, q = stats.norm.pdf(x), stats.norm.pdf(x, scale=delta)
        return (special.rel_entr(p, (p + q) / 2) + special.rel_entr(q, (p + q) / 2)) / 2

    jsd = integrate.quad(divergence, -16, 16, points=[-4 * delta, 0, 4 * delta], limit=200)[0]
    return {"JSD": jsd, "EMD": abs(delta - 1) * math.sqrt(2 / math.pi), "SFD": abs(delta - 1)}


def main(path: str) -> None:
    first, second = np.random.default_rng(0).normal(size=(2, COUNT))
    zeros, figure = np.zeros(COUNT), Figure((8.4, 3), layout="constrained")
    examples = [
        ("Parallel lines, θ apart", "θ", np.linspace(-1, 1, 41), lines, lambda x: estimated(zeros, zeros + x, 1)),
        ("N(0, 1) against N(0, δ²)", "δ", np.linspace(0.04, 2, 50), gaussians, lambda x: estimated(first, x * second)),
    ]
    with sns.axes_style("whitegrid"):
        axes = figure.subplots(1, 2)
    for ax, (title, symbol, places, exact, estimate) in zip(axes, examples, strict=True):
        curves, dots = [exact(round(x, 9)) for x in places], [estimate(x) for x in places[::4]]
        for name, colour, width in zip(
            ("JSD", "EMD", "SFD"), sns.color_palette("colorblind"), (1.5, 3, 1.5), strict=False
        ):
            ax.plot(places, [each[name] for each in curves], color=colour, label=name, linewidth=width)
            ax.plot(places[::4], [each[name] for each in dots], "o", color=colour, markersize=4)
        ax.set(title=title, xlabel=symbol)
        ax.locator_params("x", nbins=4)
    deltas = examples[1][2]
    axes[1].plot(deltas, np.log((deltas**2 + 1) / (2 * deltas)) / 2, ":", color="grey", label="the paper's “JSD”")
    axes[1].legend()
    figure.savefig(path, dpi=110)
    rows = [
        [delta, f"{math.log((delta**2 + 1) / (2 * delta)) / 2:.3f}"]
        + [f"{value:.3f} ({estimated(first, delta * second)[name]:.3f})" for name, value in gaussians(delta).items()]
        for delta in (0.04, 0.1, 0.5, 2)
    ]
    print_table(["δ", "The paper's “JSD”", "JSD", "EMD", "SFD"], rows)


if __name__ == "__main__":
    main(sys.argv[1])
