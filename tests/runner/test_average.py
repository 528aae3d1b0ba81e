"""A weight average is scored with batch statistics of its own."""

import pytest
import torch
from support import CPU, folder_of, generator_of, run, same_tensors, trainer
from torch import nn
from torch.nn.utils.parametrizations import spectral_norm

from bench.runner.evaluator import scored_generator
from bench.runner.job import read_settings
from bench.runner.sampling import Sampler, evaluating

KEYS = {"variants": "{name: nsgan, ema: 0.999, lr: 0.05}"}


def test_the_stored_and_the_scored_generator_are_normalised_for_the_averaged_weights(in_process):
    (row,) = run(**KEYS).itertuples()
    folder = folder_of("g", row)
    generator, seen = read_settings(folder).generator(folder, row.d_steps, CPU), []
    assert same_tensors(generator.state_dict(), generator_of("g", row))
    for norm in (module for module in generator.modules() if isinstance(module, nn.BatchNorm2d)):
        norm.register_forward_hook(lambda norm, inputs, _: seen.append(inputs[0].var((0, 2, 3)) / norm.running_var))
    with evaluating(CPU, generator):
        generator(torch.randn(1024, 8))
    assert torch.cat(seen).tolist() == pytest.approx([1] * len(torch.cat(seen)), abs=0.15)


def test_a_checkpoint_gives_the_same_generator_as_its_own_file(in_process):
    (row,) = run(**KEYS).itertuples()
    folder, stored = folder_of("g", row), generator_of("g", row)
    folder.generator(row.d_steps).unlink()
    assert same_tensors(read_settings(folder).generator(folder, row.d_steps, CPU).state_dict(), stored)


def test_spectral_norm_fits_the_averaged_weights_and_training_is_untouched():
    subject = trainer("nsgan", "mlp", (2,), ema=0.5)
    subject.generator = nn.Sequential(spectral_norm(nn.Linear(6, 2))).requires_grad_(False)
    subject.generator[0].parametrizations.weight.original.copy_(torch.eye(2, 6) * torch.tensor([[3.0], [1.0]]))
    before = subject.state()
    with scored_generator(subject) as generator, evaluating(CPU, generator):
        assert torch.linalg.matrix_norm(generator[0].weight, 2).item() == pytest.approx(1)
    assert same_tensors(subject.state(), before)


def test_an_evaluation_fits_the_statistics_once_and_draws_no_slow_batch_again(in_process, monkeypatch):
    fits, batches, batch = [], [], Sampler.batch
    monkeypatch.setattr("bench.runner.evaluator.estimate_statistics", lambda *arguments: fits.append(arguments))
    monkeypatch.setattr("bench.runner.sampling.SLOW_SECONDS", 0)
    monkeypatch.setattr("bench.runner.sampling.TIMED_SECONDS", 1e-9)
    monkeypatch.setattr(Sampler, "batch", lambda *arguments: batches.append(arguments) or batch(*arguments))
    (row,) = run(**KEYS, evaluate="{metrics: []}").itertuples()
    assert (len(fits), len(batches), row.sample_seconds > 0) == (1, 1, True)
