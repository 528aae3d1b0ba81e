"""The baseline: one run as a plain PyTorch script has it. A DataLoader, eager steps, default Adam, all cores.

It builds our networks from PyTorch's own layers, and has none of the waste that such scripts often have: the images
are decoded tensors, and the idle player gets no gradients.

A size of 0 takes points of `ring8` in the place of images.
"""

import argparse
from pathlib import Path

import torch
from PIL import Image
from torch import nn
from torch.nn.functional import softplus
from torch.utils.data import DataLoader, TensorDataset

from bench.data.prepare import prepare
from bench.data.spec import DataSpec
from bench.nets import ARCHITECTURES, layers
from bench.ops import linear
from bench.ops.deconvolution import ThinDeconv
from bench.plugins.settings import DEFAULT_LATENT
from bench.train.feed import to_float


def use_plain_layers() -> None:
    linear.Linear.forward = nn.Linear.forward  # type: ignore[method-assign]
    ThinDeconv.forward = nn.ConvTranspose2d.forward  # type: ignore[method-assign]
    layers.ToMaps.forward = lambda self, vectors: vectors.view(-1, self.channels, self.side, self.side)  # type: ignore[method-assign]
    layers.ToVectors.forward = lambda self, maps: maps.flatten(1)  # type: ignore[method-assign]


def main(run: argparse.Namespace) -> None:
    use_plain_layers()
    torch.manual_seed(run.seed)
    torch.backends.cudnn.benchmark = True
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, batch_size = "images" if run.size else "points", run.batch_size
    data = prepare(DataSpec(name="fashion-mini" if run.size else "ring8", size=run.size or None, limit=run.images))
    samples, latent = to_float(torch.from_numpy(data.subset("train")[:])), DEFAULT_LATENT[kind]
    loader = DataLoader(TensorDataset(samples), batch_size, shuffle=True, drop_last=True)
    family = ARCHITECTURES[run.architecture][kind]
    design = family(data.shape, latent, run.width or family.default_width, family.default_d_norm)
    g, d = design.generator().to(device), design.critic().to(device)
    if run.compile:
        g.compile()
        d.compile()
    g_optimizer, d_optimizer = (torch.optim.Adam(each.parameters(), 2e-4, (0.5, 0.999)) for each in (g, d))
    losses = []
    for _ in range(run.epochs):
        for (real,) in loader:
            with torch.no_grad():
                fake = g(torch.randn(batch_size, latent, device=device))
            d_loss = softplus(-d(real.to(device))).mean() + softplus(d(fake)).mean()
            d_optimizer.zero_grad()
            d_loss.backward()
            d_optimizer.step()
            g_loss = softplus(-d(g(torch.randn(batch_size, latent, device=device)))).mean()
            g_optimizer.zero_grad()
            g_loss.backward(inputs=list(g.parameters()))
            g_optimizer.step()
            losses.append((d_loss.item(), g_loss.item()))
    if run.out:
        run.out.mkdir()
        with torch.no_grad():
            batches = [g.eval()(z) for z in torch.randn(run.samples, latent, device=device).split(128)]
        for index, image in enumerate(((torch.cat(batches) + 1) * 127.5).round().byte().cpu().numpy()):
            Image.fromarray(image[0]).save(run.out / f"{index}.png")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("architecture")
    for name in ("size", "batch_size", "epochs", "seed", "images"):
        parser.add_argument(name, type=int)
    parser.add_argument("samples", nargs="?", type=int)
    parser.add_argument("out", nargs="?", type=Path)
    parser.add_argument("--width", type=int)
    parser.add_argument("--compile", action="store_true", help="torch.compile on both networks")
    main(parser.parse_args())
