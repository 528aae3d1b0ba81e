from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import TINY, clothes, grid, image_folder, variant_file, write

from bench import InputError
from bench.grid.expand import expand, load_data
from bench.grid.file import read_grid
from bench.grid.shipped import shipped_grids


def runs_of(path):
    parsed = read_grid(path)
    return [run.planned for run in expand(parsed, load_data(parsed, download=False))]


def runs(**keys):
    return runs_of(grid(**keys))


def ids(**keys):
    return [run.run_id for run in runs(**keys)]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"variants": "[nsgan, wgan_pg]"}, r"g\.yaml:1: unknown variant 'wgan-pg'; did you mean 'wgan-gp'"),
        ({"variants": "{name: wgan-gp, penalti: 1}"}, ":1: .*did you mean 'penalty'"),
        ({"variants": "[]"}, ":1: `variants` is empty"),
        ({"variants": None}, "`variants` is missing"),
        ({"variants": "[{name: gan, label: x}, {name: wgan, label: x}]"}, ":1: 'x' also names another variant"),
        ({"variants": "./absent.py"}, ":1: .*absent.py: no such file"),
        ({"datasets": "fashion-minst"}, ":2: .*did you mean 'fashion-mnist'"),
        ({"datasets": "{name: a, path: nowhere}"}, ":2: a: .*nowhere: no such file or folder"),
        ({"datasets": "{name: fashion-mini, size: 5000}"}, ":2: size: .*1024"),
        ({"datasets": "{name: fashion-mini, crop: fit}"}, ":2: crop: should be center, pad, none, or the side"),
        ({"datasets": "{name: fashion-mini, label: ./labels.csv}"}, ":2: .*goes under `labels`"),
        ({"datasets": "{name: fashion-mini, labels: ./labels.csv}"}, ":2: .*labels.csv: no such file"),
        ({"datasets": '{name: fashion-mini, label: "a\\nb"}'}, ":2: `label` must be one line"),
        ({"datasets": "{name: fashion-mini, limit: 10}"}, ":3: .*10 training samples, too few.*set batch_sizes to 10"),
        ({"datasets": "{name: fashion-mini, size: 30}", "architectures": "infogan"}, "multiple of 4"),
        ({"datasets": "ring8", "architectures": "dcgan"}, "holds points, which dcgan cannot take"),
        ({"batch_size": 3}, ":7: .*did you mean 'batch_sizes'"),
        ({"batch_sizes": "[16, 1]"}, ":3: batch_sizes: .*2, not 1"),
        ({"epochs": "yes"}, ":4: epochs: should be a valid integer, not 'yes'"),
        ({"epochs": "true"}, ":4: epochs: should be a number"),
        ({"epochs": "5, 10"}, "square brackets"),
        ({"epochs": ""}, ":4: `epochs` is empty"),
        ({"epochs": "[1, 2"}, "not valid YAML"),
        ({"steps": 5}, ":7: give exactly one of `epochs`, `steps`, `images` and `seconds`"),
        ({"variants": "wgan", "epochs": 1}, ":4: wgan would never update its generator"),
        ({"train": "{lr: .nan}"}, ":5: lr: .*finite"),
        ({"train": "{lr: -1}"}, ":5: lr: .*greater than 0"),
        ({"train": "{betas: 0.5}"}, ":5: betas: should be a list"),
        ({"train": "{d_norm: batchnorm}"}, ":5: d_norm: .*'batch'"),
        ({"evaluate": "{metrics: [fdi]}"}, ":6: .*did you mean 'fid'"),
        ({"evaluate": "{features: dino}"}, ":6: .*did you mean 'dinov2'"),
        ({"evaluate": "{every: 5}"}, ":6: every: should be like '5 epochs'"),
        ({"evaluate": "{every: 1 step}", "epochs": 500}, "more than 1,000 evaluations"),
        ({"evaluate": "{weights: none.pth}"}, ":6: .*no such weights file"),
        ({"seeds": list(range(400)), "batch_sizes": list(range(2, 400))}, "the limit is 100,000"),
    ],
)
def test_errors_give_the_line_the_cause_and_the_nearest_name(keys, message):
    with pytest.raises(InputError, match=message):
        runs(**keys)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"variants: gan\nepochs: 1\nVariants: wgan\n", r":3: `variants` is given twice; it is also at g\.yaml:1"),
        (b"variants:\n\t- gan\n", ":2: .*tabs"),
        (b"# caf\xe9\nvariants: gan\n", "save it as UTF-8"),
        (b"", "is empty"),
        (b"variants: !!python/object/apply:os.getcwd []\ndatasets: ring8\nepochs: 1", "`variants` is empty"),
        (b"a: &a [*a]", "12 levels"),
        (
            b"a: &a [1,1,1,1,1,1,1,1]\n"
            + b"".join(b"%c: &%c [%s]\n" % (n, n, b"*%c," % (n - 1) * 9) for n in b"bcdefgh"),
            "200,000",
        ),
        (b"#" * 2_000_000, "larger than 1 MB"),
    ],
    ids=range(8),
)
def test_broken_files(content, message):
    Path("g.yaml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_grid("g.yaml")


@given(
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n", " \n\n"]),
    st.booleans(),
    st.data(),
)
def test_a_grid_as_editors_save_it_gives_the_same_runs(encoding, newline, upper, data):
    text = "# Comparison\n" + "".join(f"{key}: {TINY[key]}\n" for key in data.draw(st.permutations(list(TINY))))
    Path("saved.yaml").write_bytes((text.upper() if upper else text).replace("\n", newline).encode(encoding))
    assert runs_of("saved.yaml") == runs()


@given(st.text("variants:datep -[]{},&*!|>'\"#\n01.?<", max_size=40), st.sampled_from(list(TINY)))
def test_any_text_gives_a_grid_or_an_input_error(text, key):
    try:
        assert read_grid(grid(**{key: text})).variants
    except InputError as error:
        assert "g.yaml" in str(error)


def test_equal_values_are_one_value():
    assert len(runs(train="{lr: [2e-4, 0.0002]}", seeds="[1, 1]", variants="[gan, GAN, {name: gan, lr: 2e-4}]")) == 1


def test_lists_sweep_and_list_valued_settings_need_a_list_of_lists():
    assert [run.settings["betas"] for run in runs(train="{betas: [0, 0.9]}")] == [[0.0, 0.9]]
    swept = runs(train="{betas: [[0, 0.9], [0.5, 0.9]]}", datasets="{name: fashion-mini, classes: [[1], [2, 3]]}")
    assert (swept[1].variant_arm, swept[2].dataset_arm) == ("nsgan (betas=[0.5, 0.9])", "fashion-mini (classes=[2, 3])")
    assert swept[3].swept == {"betas": [0.5, 0.9], "classes": [2, 3]}


def test_the_entry_wins_over_train_and_train_over_the_default():
    planned = runs(variants="[wgan-gp, {name: wgan-gp, label: own, lr: 3}]", train="{lr: 2}")
    assert [(run.settings["lr"], run.settings["d_steps"]) for run in planned] == [(2, 5), (3, 5)]


@pytest.mark.parametrize("architecture", ["dcgan", "infogan", "began", "mlp"])
def test_a_gradient_penalty_never_has_batch_norm_by_default(architecture):
    assert runs(variants="wgan-gp", architectures=architecture)[0].settings["d_norm"] == "none"


def test_points_take_mlp_their_own_defaults_and_the_mode_metrics():
    (run,) = runs(variants="wgan-gp", datasets="ring8", evaluate="{metrics: [fid]}")
    assert (run.architecture, run.settings["penalty"], run.measures[0].metric) == ("mlp", 0.1, "hellinger")


def test_a_data_set_named_no_with_a_path_relative_to_the_grid():
    image_folder("project/scans", clothes()[0][:20])
    assert runs(name="project/g", datasets=r"{name: no, path: .\scans}")[0].dataset == "no"


def test_the_id_leaves_out_length_evaluation_labels_and_paths():
    for name in ("a", "b"):
        image_folder(name, clothes()[0][:20])
    other = {"epochs": 9, "evaluate": "{metrics: []}", "variants": "{name: nsgan, label: mine, lr: 2e-4}"}
    assert ids(datasets="./a") == ids(datasets="./b", **other)


def test_the_id_changes_with_all_that_decides_the_course():
    changes = [
        {},
        {"seeds": 1},
        {"batch_sizes": 8},
        {"variants": "gan"},
        {"architectures": "mlp"},
        {"train": "{width: 4, latent: 9}"},
        {"datasets": "{name: fashion-mini, limit: 65}"},
        {"datasets": "{name: fashion-mini, limit: 64, crop: 24, size: 28}"},
    ]
    assert len({ids(**change)[0] for change in changes}) == len(changes)


def test_the_id_follows_a_variants_code_and_its_local_imports_but_not_its_comments():
    def mine(body, weight):
        write("weights_of_mine.py", f"WEIGHT = {weight}")
        variant_file("mine.py", f"from weights_of_mine import WEIGHT\n{body}")
        return ids(variants="./mine.py")[0]

    assert mine("a = 1", 1) == mine("a = 1  # a comment", 1)
    assert len({mine("a = 1", 1), mine("a = 2", 1), mine("a = 1", 2)}) == 3


def test_steps_count_generator_updates():
    (run,) = runs(variants="wgan", epochs=None, steps="[2, 6]", evaluate="{metrics: [], every: 2 epochs}")
    assert [(length.d_steps, length.epochs) for length in run.lengths] == [(10, 2.5), (30, 7.5)]
    assert run.every == (8, 16, 24)


@pytest.mark.parametrize("name", shipped_grids())
def test_shipped_grids_are_valid_without_a_download(name):
    assert runs_of(name)


def test_a_label_with_a_no_break_space_is_the_plain_one_and_a_path_keeps_it():
    image_folder("my\xa0photos", clothes()[0][:40])
    (run,) = runs(variants="{name: nsgan, label: a\xa0e\u0301\u200b}", datasets="./my\xa0photos")
    assert run.variant == "a \xe9"


def test_labels_and_test_are_found_beside_the_grid_and_flip_is_an_axis():
    image_folder("study/flat", clothes()[0][:20])
    image_folder("study/validation", clothes()[0][20:23], ["x"] * 3)
    write("study/labels.csv", "".join(f"{number:05},{'xy'[number % 2]}\n" for number in range(20)))
    entry = "{name: photos, path: ./flat, labels: labels.csv, test: ./validation, flip: [false, true]}"
    plain, flipped = (data.summary for data in load_data(read_grid(grid("study/g", datasets=entry)), download=False))
    assert (plain.class_counts, plain.held_out_count, plain.flip, flipped.flip) == ((10, 10), 3, False, True)
    assert len({run.run_id for run in runs_of("study/g.yaml")}) == 2
