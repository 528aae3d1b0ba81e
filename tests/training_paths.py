"""Every way to train, for the tests on fake CUDA tensors and for `make gpu`.

Variants, architectures and the values of `train` keys come from their catalogues. A further path is a line of `OTHERS`.
"""

from dataclasses import dataclass, field
from typing import Literal, get_args, get_origin

from bench.nets import ARCHITECTURES
from bench.plugins.settings import Training
from bench.runner.conformance import IMAGE, POINT, VariantUnderTest
from bench.store.code import shipped_addons, shipped_variants

GREY = (1, *IMAGE[1:])
AUTOENCODING = [name for name in ARCHITECTURES if name != "unet"]
"""The architectures with a critic and an autoencoder."""
DECAY = {"decay": "linear", "decay_steps": 100}
FALLING = {"start": 0.5, "end": 0.1, "images": 100, "shape": "cosine"}
NEEDS = {"decay": DECAY}
"""What a key needs beside it."""
OTHERS = [
    ("nsgan", {"ema": 0.5}),
    ("nsgan", {"shape": GREY}),
    ("wgan-gp", {"precision": "bf16", "d_norm": "layer"}),
    ("wgan-gp", {"augment": "color,translation,cutout"}),
    ("nsgan", {"max_grad_norm": 0.01}),
    ("nsgan", {"ema": {"half_life": 100}, "lr": FALLING | {"start": 2e-4, "end": 5e-5}, "betas": [0, FALLING]}),
    ("wgan-gp", {"conditioning": "projection", "shape": POINT, "architecture": "mlp", "d_steps": 1}),
    ("began", {"conditioning": "concat", "addons": [{"name": "ada", "p": 0.5}, "r1", "top-k"]}),
    (
        "nsgan",
        {"addons": [{"name": "ada", "p": FALLING, "cutout": 1}, {"name": "r1", "interval": 2}], "d_norm": "none"},
    ),
    ("nsgan", {"addons": ["ada", "r1", "lecam"], "precision": "bf16", "shape": GREY}),
    ("consensus", {"addons": [{"name": "consistency", "form": "icr", "flip": True}]}),
    *(("nsgan", {"addons": [name]}) for name in shipped_addons()),
    *(
        ("nsgan", {"architecture": name, "conditioning": "projection"})
        for name in ("resnet", "stylegan2", "r3gan", "biggan", "progan")
    ),
    ("flow-matching", {"conditioning": "generator"}),
    ("san", {"conditioning": "projection"}),
    ("wgan-gp", {"architecture": "stylegan2", "d_steps": 1}),
    *(("unrolled", {"optimizer": name} | DECAY) for name in get_args(Training.model_fields["optimizer"].annotation)),
]


@dataclass(frozen=True)
class TrainingPath:
    variant: str
    settings: dict = field(default_factory=dict)
    """As `VariantUnderTest.trainer` takes them."""

    def __str__(self):
        return ",".join([self.variant, *(f"{key}={value}".replace(" ", "") for key, value in self.settings.items())])

    def trainer(self, device, **more):
        return VariantUnderTest(self.variant, settings={"latent": 8}).trainer(device=device, **more | self.settings)


def _choices(annotation):
    """The names that a setting of this type can take."""
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for part in get_args(annotation) for choice in _choices(part)]


VARIANTS = [TrainingPath(name) for name in shipped_variants()]
PATHS = [
    *VARIANTS,
    # The one has a critic, the other an autoencoder.
    *(
        TrainingPath(variant, {"architecture": name} | ({"shape": POINT} if kind == "points" else {}))
        for name in AUTOENCODING
        for kind in ARCHITECTURES[name]
        for variant in ("nsgan", "began")
    ),
    *(
        TrainingPath("nsgan", NEEDS.get(key, {}) | {key: choice})
        for key, setting in Training.model_fields.items()
        for choice in _choices(setting.annotation)
        if choice != setting.default and key != "execution"
    ),
    *(TrainingPath(*other) for other in OTHERS),
]
