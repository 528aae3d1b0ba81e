import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli, grid, run, variant_file

from bench import InputError
from bench.grid.file import read_grid

RANGES = "{lr: {log: [1e-5, 1e-2]}, d_steps: [1, 2], betas: [{uniform: [0, 1]}, 0.999], penalty: {log: [0.1, 100]}}"
RING = {"datasets": "{name: ring8, limit: 64}", "evaluate": "{samples: 200}"}


def trials(count=20, seed=0, ranges=RANGES, variants="[nsgan, wgan-gp]"):
    path = grid(variants=variants, tune=f"{{trials: {count}, seed: {seed}, ranges: {ranges}}}")
    return [entry.trials for entry in read_grid(path).variants]


@given(st.integers(0, 10**5))
def test_all_variants_meet_the_same_draws_within_the_ranges(seed):
    nsgan, wgan_gp = trials(6, seed)
    assert nsgan[0] == wgan_gp[0] == {}
    for plain, penalised in zip(nsgan[1:], wgan_gp[1:], strict=True):
        assert 0.1 <= penalised.pop("penalty") <= 100
        assert plain == penalised
        assert (1e-5 <= plain["lr"] <= 1e-2, 0 <= plain["betas"][0] < 1, plain["betas"][1]) == (True, True, 0.999)


def test_draws_follow_their_scale_and_a_larger_budget_keeps_the_earlier_ones():
    many = trials(900, ranges="{lr: {log: [1e-5, 1e-2]}, latent: {uniform: [2, 4]}}")[0]
    assert sum(trial["lr"] < 1e-4 for trial in many[1:]) == pytest.approx(300, abs=45)
    assert [sum(trial["latent"] == size for trial in many[1:]) for size in (2, 3, 4)] == pytest.approx(
        [300] * 3, abs=45
    )
    assert [trial.get("lr") for trial in trials(5)[0]] == [trial.get("lr") for trial in many[:5]]
    assert trials(5, seed=1)[0] != trials(5)[0]


def test_an_entry_fixes_a_setting_or_gives_its_own_range():
    fixed, own = trials(3, variants="[{name: nsgan, lr: 0.1}, {name: wgan-gp, tune: {penalty: [0.5], d_steps: [7]}}]")
    assert "lr" not in fixed[1]
    assert (own[1]["penalty"], own[1]["d_steps"]) == (0.5, 7)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"tune": "{ranges: {lr: [1, 2]}}"}, "needs `trials`"),
        ({"tune": "{trials: 3, ranges: {lr: {log: [0, 1]}}}"}, "above 0 on a log scale"),
        ({"tune": "{trials: 3, ranges: {lr: {loguniform: [1, 2]}}}"}, "unknown range key"),
        ({"tune": "{trials: 3, ranges: {lr: [1], penalty: [1]}}"}, "unknown setting to tune 'penalty'"),
        ({"tune": "{trials: 3, ranges: {ema: {uniform: [1, 2]}}}"}, "ema: should be less than 1"),
        ({"tune": "{trials: 3}"}, "has no setting to tune"),
        ({"tune": "{trials: 3, ranges: {lr: [1]}}", "train": "{lr: [1, 2]}"}, "both swept and tuned"),
        ({"tune": "{trials: 3, ranges: {lr: [1]}}", "seeds": 1000000}, "winners need others"),
        ({"tune": "{trials: 3, ranges: {lr: [1]}}"}, "picks its winners by fid"),
        ({"variants": "{name: nsgan, tune: {lr: [1]}}"}, "need a budget"),
    ],
)
def test_bad_searches(keys, message):
    with pytest.raises(InputError, match=message):
        run(**keys)


def test_the_best_trial_runs_again_on_fresh_seeds(in_process):
    keys = RING | {"variants": "[nsgan, lsgan]", "epochs": [1, 2], "seeds": [0, 1]}
    keys["tune"] = "{trials: 4, ranges: {lr: {log: [1e-3, 1e-1]}}}"
    assert "Then: 4 more runs" in cli("run", "--grid", grid(**keys), "--dry-run").output
    for _, rows in run(**keys).groupby("variant_arm"):
        tried, winners = rows[rows.role == "trial"], rows[rows.role == "winner"]
        best = tried.loc[tried.hellinger.idxmin()]
        assert (tried.trial.tolist(), set(tried.epochs), set(tried.seed)) == ([0, 1, 2, 3], {2}, {1_000_000})
        assert json.loads(tried.settings.iloc[0])["lr"] == tried.lr.iloc[0] != tried.lr.iloc[1]
        assert winners[["seed", "epochs"]].to_numpy().tolist() == [[0, 1], [0, 2], [1, 1], [1, 2]]
        assert (set(winners.settings), set(winners.trial)) == ({best.settings}, {best.trial})
    assert "12 done, 0 to do" in cli("run", "--grid", "g.yaml").output


def test_no_winner_is_picked_while_a_trial_has_failed(in_process):
    variant_file(
        "fussy.py", "mood: float = 0\ndef after_epoch(self, nets, epochs):\n    if self.mood: raise ValueError(1)"
    )
    rows = run(**RING, variants="./fussy.py", tune="{trials: 2, ranges: {mood: [1]}}")
    assert rows[["role", "status"]].to_numpy().tolist() == [["trial", "ok"], ["trial", "failed"]]
    assert "Not counted: 1 runs of winners" in cli("status").output
