"""Inception v3, as pytorch-fid patches it for standard FID or as torchvision has it."""

import torch
from pytorch_fid import inception as patched
from torch import Tensor, nn
from torch.nn.functional import interpolate, linear
from torchvision.models.inception import Inception3

from bench.metrics.features.extractor import FeatureNetwork
from bench.metrics.features.folding import folded


def inception_v3(for_fid: bool, classes: int) -> Inception3:
    """The plain network. pytorch-fid's own constructor always downloads, so its blocks are put in here."""
    network = Inception3(classes, aux_logits=False, init_weights=False)
    if for_fid:
        network.Mixed_5b = patched.FIDInceptionA(192, pool_features=32)
        network.Mixed_5c = patched.FIDInceptionA(256, pool_features=64)
        network.Mixed_5d = patched.FIDInceptionA(288, pool_features=64)
        for name, channels in {"6b": 128, "6c": 160, "6d": 160, "6e": 192}.items():
            setattr(network, f"Mixed_{name}", patched.FIDInceptionC(768, channels_7x7=channels))
        network.Mixed_7b = patched.FIDInceptionE_1(1280)
        network.Mixed_7c = patched.FIDInceptionE_2(2048)
    return network


class Inception(FeatureNetwork):
    """The 2,048 features of the last pooling layer."""

    cpu_batch = 16

    def __init__(self, state: dict[str, Tensor], for_fid: bool) -> None:
        super().__init__()
        network = inception_v3(for_fid, len(state["fc.weight"])).eval()
        network.load_state_dict({name: value for name, value in state.items() if not name.startswith("AuxLogits.")})
        *layers, _dropout, self.head = network.children()
        coarse = layers.index(network.Mixed_6b)
        self.fine, self.coarse = folded(*layers[:coarse]), folded(*layers[coarse:], nn.Flatten())

    def _fine(self, images: Tensor) -> Tensor:
        resized = interpolate(images, (299, 299), mode="bilinear", align_corners=False)
        return self.fine(resized.mul_(2).sub_(1).contiguous(memory_format=torch.channels_last))

    def forward(self, images: Tensor) -> Tensor:
        """On a CPU, the fine maps of two images fit in the cache, while the coarse layers' weights want a batch."""
        return self.coarse(torch.cat([self._fine(part) for part in images.split(2 if images.is_cpu else len(images))]))

    def logits(self, features: Tensor) -> Tensor:
        """Without the bias, as the Inception Score is usually computed."""
        return linear(features, self.head.weight)
