"""DINOv2's class token, on images resized to 224 pixels (bicubic) and normalised as ImageNet's are."""

import torch
from torch import Tensor
from torch.nn.functional import interpolate
from transformers import Dinov2Config, Dinov2Model
from transformers.utils import logging

from bench.metrics.features.extractor import FeatureNetwork

HEAD_SIZE, SIDE = 64, 224


class Dinov2(FeatureNetwork):
    """Takes the Hugging Face weights of the small, base or large model, and reads their sizes from them."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, state: dict[str, Tensor]) -> None:
        super().__init__()
        width = state["embeddings.cls_token"].shape[-1]
        depth = sum(name.endswith("norm1.weight") for name in state)
        config = Dinov2Config(
            hidden_size=width, num_hidden_layers=depth, num_attention_heads=width // HEAD_SIZE, image_size=518
        )
        logging.disable_progress_bar()
        self.body, report = Dinov2Model.from_pretrained(None, config=config, state_dict=state, output_loading_info=True)
        if misfits := [*report["missing_keys"], *report["unexpected_keys"]]:
            raise KeyError(misfits[0])
        self.register_buffer("mean", torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1))
        self.register_buffer("deviation", torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        return self.body((resized(images) - self.mean) / self.deviation).pooler_output


def resized(images: Tensor) -> Tensor:
    """As Pillow does it, with 8 bits after each axis. Without that rounding, features can move by a seventh."""
    levels = 255 * images
    for size in ((images.shape[-2], SIDE), (SIDE, SIDE)):
        levels = interpolate(levels, size, mode="bicubic", antialias=True).add_(0.5).floor_().clamp_(0, 255)
    return levels / 255
