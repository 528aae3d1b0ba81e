"""A few numbers from each shipped variant, architecture, training setting and metric, with the id that they go by.

After adding one of these, or raising a revision, `python tests/fingerprints.py` stores the new numbers. It never
replaces those of an id that is stored already.
"""

import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
from training_paths import AUTOENCODING

from bench.data.dataset import Dataset, Subset
from bench.grid.identity import Identity
from bench.metrics.catalog import applies, compute_metric
from bench.metrics.features.extractor import Extractor, FeatureNetwork
from bench.metrics.inputs import MetricInputs, RealSamples
from bench.metrics.samples import SampleSet
from bench.nets import ARCHITECTURES
from bench.runner.conformance import IMAGE, POINT, VariantUnderTest
from bench.store.code import shipped_addons, shipped_variants
from bench.store.metrics import METRICS
from bench.store.protocol import current_revision

STORED = Path(__file__).with_name("fingerprints.json")
RELATIVE, ABSOLUTE = 2e-3, 1e-6
"""Rounding, which differs between processors and versions of torch, stays below these."""
SETTINGS = [
    *({"optimizer": name} for name in ("adamax", "rmsprop", "sgd")),
    *({"decay": name, "decay_steps": 2} for name in ("linear", "cosine", "halving")),
    *({"d_norm": name} for name in ("layer", "spectral")),
    *({"augment": name} for name in ("color", "translation", "cutout")),
    {"ema": 0.5},
    {"noise": "uniform"},
    *({"conditioning": name} for name in ("generator", "concat", "projection")),
    {"ema": {"half_life": 32, "warmup": 0.5}, "lr": {"start": 2e-4, "end": 0, "images": 64}, "max_grad_norm": 0.1},
]
ADDON_SETTINGS = {
    "ada": {"p": 0.7, "cutout": 1},
    "apa": {"p": 0.5},
    "consistency": {"form": "icr"},
    "top-k": {"start": 0.5},
}
"""With which they do all that they can from the first update."""
BUILDING_ON = {
    "bench.train.lookahead": """
        def g_loss(self, nets, batch):
            future = module.Lookahead(nets, "d")
            future.step(future(batch.fake).mean())
            return Loss(future(batch.fake).mean())""",
    "bench.metrics.sfd": """
        def g_loss(self, nets, batch):
            return Loss(module.simplified_frechet(batch.real, batch.fake, 2))""",
}
"""Users' files that call modules of ours."""


def training(variant, architecture="", shape=IMAGE, **settings):
    """The mean of each reported value and the size of each network's change, over a few cycles past any head start."""
    trainer = VariantUnderTest(variant).trainer(architecture, shape, **settings)
    spec, start = trainer.spec, trainer.state()
    ticks = trainer.train(trainer.ticks.head_start + 3 * len(trainer.ticks.cycle))
    series, end = {}, trainer.state()
    for update in (update for tick in ticks for update in tick):
        for name, value in zip(update.names, update.values.tolist(), strict=False):
            series.setdefault(name, []).append(abs(value))
    numbers = {name: np.mean(values) for name, values in series.items()}
    networks = {f"nets.{name}": network for name, network in trainer.nets.named_children()}
    for prefix, network in (networks | ({"average": trainer.generator} if spec.training.ema else {})).items():
        # The gradient of a bias may be rounding alone, which Adam turns into whole steps.
        names = [name for name, weight in network.named_parameters(prefix) if weight.ndim > 1]
        numbers[prefix] = torch.cat([(end[name] - start[name]).flatten() for name in names]).norm().item()
    return Identity(*Identity.arguments(spec)).settings_hashes(spec, "", False)[0], numbers


def building_on(module):
    head = f"import {module} as module\nfrom bench import Loss\nfrom bench.variants.gan import GAN\nclass Mine(GAN):"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "mine.py").write_text(head + BUILDING_ON[module])
        return training(str(Path(folder, "mine.py")))


class Colours(FeatureNetwork):
    def forward(self, images):
        return images.mean((2, 3))

    def logits(self, features):
        return 4 * features


def metric(name):
    random, cpu, uses = np.random.default_rng(0), torch.device("cpu"), METRICS[name].needs
    facts = {"train_count": 0, "held_out_count": 0, "hash": "", "folder": Path(), "selection": ""}
    dataset = Dataset(kind="images", shape=IMAGE, classes=tuple("abc"), kept_classes=(0, 1, 2), **facts)
    if applies(METRICS[name], dataset):
        samples = (random.beta(0.3, 0.3, (120, 3, 1, 1)) * random.integers(160, 256, (120, *IMAGE))).astype("u1")
        samples[-4:] = samples[:4] if name == "copies" else samples[-4:]
    else:
        dataset = Dataset(kind="points", shape=POINT, centres=((0, 0), (1, 1)), sigma=0.2, **facts)
        samples = random.normal(size=(120, 2)).astype("f4")
    extractor = (
        Extractor("classifier", "", Colours(), cpu)
        if METRICS[name].needs_network and dataset.kind == "images"
        else None
    )
    labels = samples.mean((2, 3)).argmax(1) if dataset.kind == "images" else np.zeros(120, int)
    if name == "gan_train":
        # Classes that are far apart, since a training run's rounding would decide on any near the border.
        samples = (samples // 8 + 200 * np.eye(3)[labels][..., None, None]).astype("u1")
    labels[40:80:5] = 0
    real, other, fake = (SampleSet.of(Subset(samples, rows, labels=labels)) for rows in np.split(np.arange(120), 3))
    scores = compute_metric(
        METRICS[name], MetricInputs(RealSamples(real, real, (real, other), dataset, other), fake, cpu, extractor)
    )
    revision = current_revision(name, "classifier" if uses == "features" else None)
    return f"revision {revision}", {score.metric: score.value for score in scores}


def cases():
    found = {f"variant {name}": partial(training, name) for name in shipped_variants()}
    found |= {f"variant {name} on points": partial(training, name, "mlp", POINT) for name in shipped_variants()}
    for name in ARCHITECTURES:
        found[f"architecture {name}"] = partial(training, "flow-matching" if name == "unet" else "lsgan", name)
    for name in AUTOENCODING:
        found[f"architecture {name} as a grey autoencoder"] = partial(training, "began", name, (1, 8, 8))
    found |= {f"setting {settings}": partial(training, "lsgan", **settings) for settings in SETTINGS}
    for name in shipped_addons():
        found[f"add-on {name}"] = partial(training, "nsgan", addons=[{"name": name, **ADDON_SETTINGS.get(name, {})}])
    found |= {f"module {name}": partial(building_on, name) for name in BUILDING_ON}
    return found | {f"metric {name}": partial(metric, name) for name in METRICS}


if __name__ == "__main__":
    stored, lines = json.loads(STORED.read_text()), []
    for name, case in cases().items():
        identity, numbers = case()
        new = [identity, {key: float(f"{value:.7g}") for key, value in numbers.items()}]
        lines.append(
            f"{json.dumps(name)}: {json.dumps(stored[name] if stored.get(name, [None])[0] == identity else new)}"
        )
    STORED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
