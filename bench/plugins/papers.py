"""What a row says of its variant: where it departs from the paper, and whose code it runs."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from bench.plugins.catalog import variant_class
from bench.plugins.variant import Variant
from bench.store.code import SHIPPED, code_hash


def shown(value: Any) -> str:
    """A setting in a few characters."""
    if isinstance(value, list):
        return f"[{', '.join(map(shown, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {shown(part)}" for key, part in value.items() if part is not None) + "}"
    return f"{value:.10g}" if isinstance(value, float) else value if isinstance(value, str) else json.dumps(value)


def departures(variant: type[Variant], settings: Mapping[str, Any], points: bool) -> list[str]:
    """Of a run with these resolved settings."""
    declared = vars(variant)
    paper = dict(declared.get("paper", {}))
    if points:
        paper = declared.get("paper_on_points", {key: paper[key] for key in paper if key not in ("latent", "noise")})
    paper = to_jsonable_python(paper)
    used = dict(settings) | {key: settings.get(key) or settings["lr"] for key in ("g_lr", "d_lr")}
    used["lr"] = used["g_lr"]
    if "lr" in paper and used["g_lr"] != used["d_lr"]:
        paper |= dict.fromkeys(("g_lr", "d_lr"), paper.pop("lr"))
    if paper.get("optimizer", "adam") != used["optimizer"]:
        paper.pop("betas", None)
    changed = [key for key in paper if key in used and used[key] != paper[key]]
    return [
        *(f"{key} {shown(used[key])} (paper: {shown(paper[key])})" for key in changed),
        *declared.get("departures", ()),
    ]


def objective(variant: str) -> str:
    """The same for variants that run the same code. A preset, which has only settings, counts as its base."""
    for base in variant_class(variant).__mro__:
        if any(
            callable(value) or hasattr(value, "__get__")
            for name, value in vars(base).items()
            if "__annotate" not in name
        ):
            if base.__module__.startswith(f"{SHIPPED}."):
                return base.__module__.rpartition(".")[2].replace("_", "-")
            break
    return code_hash(variant, "")
