"""Two replicas in processes of their own, on loopback."""

import subprocess
import sys

import pytest
import torch
from support import same_tensors, write

from bench import InputError
from bench.runner.checkpoints import read_tensors
from bench.runner.conformance import VariantUnderTest

PLAIN = {"architecture": "mlp", "optimizer": "sgd", "lr": 0.05, "conditioning": "projection", "addons": ["lecam", "r1"]}
"""No batch statistics, and no draw but the noise."""
RANDOM = {"ema": 0.5, "addons": [{"name": "ada", "ramp": 64, "target": 0}, "gradient-penalty", "instance-noise"]}
REPLICA = f"""
    import os, sys, torch
    from pathlib import Path
    from bench.runner.checkpoints import read_tensors, write_tensors
    from bench.runner.conformance import VariantUnderTest

    rank, group = int(sys.argv[1]), torch.distributed
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    group.init_process_group("gloo", Path("meeting").resolve().as_uri(), rank=rank, world_size=2)

    def keep(name, trainer, until):
        ticks = trainer.train(until)
        gradients = {{f"grad.{{name}}": weight.grad for name, weight in trainer.nets.named_parameters()}}
        more = gradients | {{"loss": ticks[0][0].values[0]}} if name == "plain" else {{}}
        write_tensors(Path(f"{{name}}-{{rank}}"), trainer.state() | more)

    keep("plain", VariantUnderTest("nsgan").trainer(replicas=2, **{PLAIN}), 3)
    whole, resumed = (VariantUnderTest("nsgan").trainer(replicas=2, **{RANDOM}) for _ in range(2))
    keep("middle", whole, 3)
    keep("whole", whole, 6)
    resumed.restore(read_tensors(Path("middle-0")))
    keep("resumed", resumed, 6)
    group.destroy_process_group()"""


def test_two_replicas_equal_one_agree_with_each_other_and_resume_from_one_checkpoint(tmp_path):
    script = write("replica.py", REPLICA)
    replicas = [subprocess.Popen([sys.executable, script, str(rank)]) for rank in range(2)]
    try:
        assert [replica.wait(200) for replica in replicas] == [0, 0]
    finally:
        for replica in replicas:
            replica.kill()
    states = {path.name: read_tensors(path) for path in tmp_path.glob("*-[01]")}
    single = VariantUnderTest("nsgan").trainer(**PLAIN)
    loss = single.train(3)[0][0].values[0]
    expected = (
        single.tensors() | {f"grad.{name}": w.grad for name, w in single.nets.named_parameters()} | {"loss": loss}
    )
    torch.testing.assert_close({name: states["plain-0"][name] for name in expected}, expected, rtol=1e-4, atol=1e-6)
    assert same_tensors(states["whole-0"], states["resumed-0"])
    own_streams = [states[f"whole-{rank}"].pop("random.cpu") for rank in range(2)]
    assert same_tensors(states["whole-0"], states["whole-1"])
    assert not torch.equal(*own_streams)


def test_replicas_need_their_group():
    with pytest.raises(InputError, match="needs a process group"):
        VariantUnderTest("nsgan").trainer(replicas=2)
