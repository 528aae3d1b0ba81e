"""Runs a peer's module at a stated precision. Left alone, PyTorch takes TF32 for a GPU's convolutions.

Usage: peer.py float32|tf32 MODULE [ARGUMENT]...
"""

import runpy
import sys
from collections.abc import Callable
from typing import Any

import torch


def with_disp(root: Callable[[Any], Any]) -> Callable[..., Any]:
    """pytorch-fid passes `disp` to SciPy's `sqrtm`, which has lost it in 1.18."""
    return lambda matrix, disp=True: root(matrix) if disp else (root(matrix), 0)


def main(precision: str, module: str, *arguments: str) -> None:
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = {"float32": False, "tf32": True}[
        precision
    ]
    if module == "pytorch_fid":
        from scipy import linalg

        linalg.sqrtm = with_disp(linalg.sqrtm)
    sys.argv = [module, *arguments]
    runpy.run_module(module, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
