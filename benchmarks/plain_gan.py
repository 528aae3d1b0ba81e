"""The baseline: one run as a plain PyTorch script has it. A DataLoader, eager steps, default Adam, all cores.

It builds our networks from PyTorch's own layers, and has none of the waste that such scripts often have: the images
are decoded tensors, and the idle player gets no gradients.

Usage: peer.py PRECISION plain_gan ARCHITECTURE SIZE BATCH EPOCHS SEED IMAGES [SAMPLES OUT]
"""

import sys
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

LATENT = 64


def use_plain_layers() -> None:
    linear.Linear.forward = nn.Linear.forward  # type: ignore[method-assign]
    ThinDeconv.forward = nn.ConvTranspose2d.forward  # type: ignore[method-assign]
    layers.ToMaps.forward = lambda self, vectors: vectors.view(-1, self.channels, self.side, self.side)  # type: ignore[method-assign]
    layers.ToVectors.forward = lambda self, maps: maps.flatten(1)  # type: ignore[method-assign]


def main(architecture: str, size: int, batch_size: int, epochs: int, seed: int, images: int, *rest: str) -> None:
    use_plain_layers()
    torch.manual_seed(seed)
    torch.backends.cudnn.benchmark = True
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    data = prepare(DataSpec(name="fashion-mini", size=size, limit=images))
    loader = DataLoader(
        TensorDataset(torch.from_numpy(data.subset("train")[:]) / 127.5 - 1), batch_size, shuffle=True, drop_last=True
    )
    family = ARCHITECTURES[architecture]["images"]
    design = family(data.shape, LATENT, family.default_width, family.default_d_norm)
    g, d = design.generator().to(device), design.critic().to(device)
    g_optimizer, d_optimizer = (torch.optim.Adam(each.parameters(), 2e-4, (0.5, 0.999)) for each in (g, d))
    losses = []
    for _ in range(epochs):
        for (real,) in loader:
            with torch.no_grad():
                fake = g(torch.randn(batch_size, LATENT, device=device))
            d_loss = softplus(-d(real.to(device))).mean() + softplus(d(fake)).mean()
            d_optimizer.zero_grad()
            d_loss.backward()
            d_optimizer.step()
            g_loss = softplus(-d(g(torch.randn(batch_size, LATENT, device=device)))).mean()
            g_optimizer.zero_grad()
            g_loss.backward(inputs=list(g.parameters()))
            g_optimizer.step()
            losses.append((d_loss.item(), g_loss.item()))
    if rest:
        Path(rest[1]).mkdir()
        with torch.no_grad():
            batches = [g.eval()(z) for z in torch.randn(int(rest[0]), LATENT, device=device).split(128)]
        for index, image in enumerate(((torch.cat(batches) + 1) * 127.5).round().byte().cpu().numpy()):
            Image.fromarray(image[0]).save(Path(rest[1], f"{index}.png"))


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:7]), *sys.argv[7:])  # type: ignore[arg-type]
