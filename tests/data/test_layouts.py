"""Which files train, which are held out, and which names are classes."""

import hashlib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from forms import as_parquet, lay_out, numbered, numbers_in, pack, put
from hypothesis import given
from hypothesis import strategies as st
from support import encoded, read

from bench import InputError
from bench.data.formats.splits import place_paths
from bench.data.spec import Reading

STACK = np.stack([numbered(number) for number in range(30)])


def understood(path, **keys):
    """The numbers of the training images and of the held-out ones, and all labels."""
    dataset, _, labels = read(path, holdout=0, **keys)
    return numbers_in(dataset.subset("train")), numbers_in(dataset.subset("held_out")), labels


def save(arrays):
    for name, array in arrays.items():
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        np.save(Path("in", name), array)
    return "in"


@pytest.mark.parametrize(
    "folders",
    [
        "trainA trainB testA testB",
        "A_train B_train A_val B_val",
        "A/train B/train A/test B/test",
        "x/A/Training x/B/Training x/A/Testing x/B/Testing",
        "seg_train/seg_train/A seg_train/seg_train/B seg_test/seg_test/A seg_test/seg_test/B",
        "train2017/A train2017/B val2017/A val2017/B",
        "train_images/A train_images/B test1/A test1/B",
        "train/A train/B eval/A eval/B",
        "A B test/A test/B",
        "A B A/test B/test",
        "A B A_test B_test",
        "part1/train/A part2/train/B part1/test/A part2/test/B",
        "A/train_1.png B/train_2.png A/test_1.png B/test_2.png",
    ],
)
def test_test_images_never_train_whatever_the_layout(folders):
    assert understood(lay_out(*folders.split())) == ([0, 1], [2, 3], list("ABAB"))


@given(
    st.sampled_from(["{s}/{c}", "{c}/{s}", "{s}_{c}", "{c}-{s}", "x/{s}/{s}/{c}", "{s}_set/{c}/y"]),
    st.sampled_from(["test", "Test", "val", "validation", "testing"]),
    st.lists(st.sampled_from(["cat", "dog", "B", "owl", "fox"]), min_size=1, unique=True),
)
def test_splits_are_found_at_any_depth_for_any_classes(pattern, held_out, classes):
    paths = {Path(pattern.format(s=split, c=name)).parts: split for split in ("train", held_out) for name in classes}
    places = place_paths(list(paths), Reading(), Path())
    assert {path: place.split is None for path, place in places.items()} == {p: s == "train" for p, s in paths.items()}


@pytest.mark.parametrize(
    "classes",
    [
        "car train",
        "a b bullet_train c d e f g h test_tube",
        "mask no_mask",
        "class_000 class_001",
        "00000/00000_00001.png 00001/00000_00001.png",
        "0 1 2",
    ],
)
def test_classes_that_look_like_splits_or_shards_are_classes(classes):
    assert understood(lay_out(*classes.split()))[2] == [name.partition("/")[0] for name in classes.split()]


def test_other_folders_beside_splits_with_the_same_classes_are_not_used():
    assert understood(lay_out("train/a", "train/b", "test/b", "extra", "unlabeled")) == ([0, 1], [2], list("abb"))


@pytest.mark.parametrize("rest", [".", "images"])
def test_a_test_folder_beside_plain_images_is_held_out(rest):
    assert understood(lay_out(rest, rest, "test"))[:2] == ([0, 1], [2])


def test_the_class_train_inside_the_split_train():
    assert understood(lay_out("train/car", "train/train", "test/test")) == ([0, 1], [2], ["car", "train", None])


@pytest.mark.parametrize(
    "names",
    [
        ["00000/img00000000.png", "00000/img00000001.png", "00001/img00001000.png"],
        ["00000/00999.png", "01000/01000.png", "02000/02000.png"],
        ["part1", "part2", "part10"],
        ["batch_a", "batch_b"],
        ["2021-03-04", "2021-03-05"],
        ["100CANON", "101CANON"],
        ["images", "images 2"],
        [f"{key[0]}/{key[1]}/{key}.png" for key in (hashlib.sha1(bytes(n)).hexdigest() for n in range(6))],
    ],
)
def test_shards_are_no_classes(names):
    assert read(lay_out(*names))[0].classes == ()


@pytest.mark.parametrize(
    ("archives", "classes"),
    [
        ("cats.zip dogs.tar", ("cats", "dogs")),
        ("n01440764.tar n01443537.tar", ("n01440764", "n01443537")),
        ("00000.tar 00007.tar", ()),
        ("faces.1.zip faces.2.zip", ()),
    ],
)
def test_archives_are_classes_unless_they_are_numbered(archives, classes):
    for number, name in enumerate(archives.split()):
        pack(f"in/{name}", {"0.png": encoded(numbered(number))})
    assert read("in")[0].classes == classes


def test_archives_in_split_folders_and_a_path_into_an_archive():
    pack("in/train/0.tar", {f"{'ab'[n % 2]}/{n}.png": encoded(numbered(n)) for n in range(4)})
    pack("in/test/0.tar", {"b/4.png": encoded(numbered(4))})
    assert understood("in") == ([0, 1, 2, 3], [4], list("aabbb"))
    assert understood("in/train/0.tar/b")[0] == [1, 3]
    with pytest.raises(InputError, match=r"0\.tar/c: no such file or folder in the archive"):
        read("in/train/0.tar/c")


@pytest.mark.parametrize(
    ("folders", "message", "keys", "trained"),
    [
        ("cat dog test", "`test: test` or `labels: names`", {"test": "test"}, [0, 1]),
        ("control test", "'test' may be a split", {"labels": "names"}, [0, 1]),
        ("invalid valid", "'valid' may be a split", {"labels": "names"}, [0, 1]),
        ("cat dog final_test", "'final_test' may be a split", {"test": "final_test"}, [0, 1]),
        ("bus car train test", "'train' may be the training split", {"labels": "names"}, [0, 1, 2]),
        ("images masks", "masks may be classes.*`path`", {"labels": "names"}, [0, 1]),
        ("a/images a/masks b/images", "masks may be classes", {"labels": "names"}, [0, 1, 2]),
        ("upload1/a upload1/b upload2/a upload2/b", "classes or shards", {"labels": "none"}, [0, 1, 2, 3]),
        ("0a 3f", "classes or shards", {"labels": "names"}, [0, 1]),
        ("000 001", "classes or shards", {"labels": "none"}, [0, 1]),
    ],
)
def test_a_doubt_names_both_readings_and_the_key_that_settles_it(folders, message, keys, trained):
    with pytest.raises(InputError, match=message):
        read(lay_out(*folders.split()))
    assert understood("in", **keys)[0] == trained


def test_held_out_splits_alone_do_not_train_each_other():
    with pytest.raises(InputError, match="none to train on"):
        read(lay_out("test", "test", "val"))


def test_the_key_test_takes_a_split_a_path_or_none():
    lay_out("train/a", "train/b", "test/a", "validation/b", "later/b")
    lay_out("0.png", root="other/b")
    assert understood("in")[1] == [2]
    for test in ("val", "Validation", "./in/validation"):
        assert understood("in", test=test) == ([0, 1], [3], list("abb"))
    assert understood("in", test="later") == ([0, 1], [4], list("abb"))
    assert understood("in", test="./other") == ([0, 1], [0], list("abb"))
    assert understood("in", test="none") == ([0, 1], [], list("ab"))
    for test, message in (("dev", "no split 'dev'"), ("train", "names the training split"), (".", "never train")):
        with pytest.raises(InputError, match=message):
            read("in", test=test)


def test_a_test_path_inside_the_data_is_taken_out_and_followed_when_it_changes():
    lay_out("train", "train", "extra", "kept")
    assert understood("in", test="./in/kept") == ([0, 1], [3], [None] * 3)
    for number in (7, 8):
        np.save("other.npy", STACK[number : number + 1] / 255)
        assert understood("in/train", test="other.npy")[1] == [number]


def test_holdout_beside_a_test_split_is_not_ignored():
    lay_out(*["train"] * 4, "test")
    with pytest.raises(InputError, match="remove `holdout`, or set `test: none`"):
        read("in", holdout=0.5)
    dataset = read("in", holdout=0.5, test="none")[0]
    assert sorted(numbers_in(dataset.subset("train")) + numbers_in(dataset.subset("held_out"))) == [0, 1, 2, 3]


def test_previews_give_way_and_a_second_set_of_images_is_a_doubt():
    path = as_parquet(STACK, np.arange(30) % 3, Path("in/data/train-0.parquet"))
    assert len(read(lay_out(*["assets"] * 4))[1]) == 30
    with pytest.raises(InputError, match=r"12 in .* and 30 in .*`format: images` or `format: parquet`"):
        read(lay_out(*["assets"] * 12))
    assert [len(read("in", format=kind)[1]) for kind in ("images", "parquet")] == [12, 30]
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="truncated"):
        read("in")


def test_tables_features_and_scripts_beside_the_images_are_not_the_data():
    save({"features": np.ones((70, 64))})
    put({"in/train": "#!/bin/sh", "in/a.csv": "x,y\n1,2\n", "in/b.csv": "x\n", "in/.DS_Store": ""})
    dataset, samples, _ = read(lay_out("0.png", "1.png"))
    assert len(samples) == 2
    assert "2 .csv" in " ".join(dataset.notes)
    assert "1 hidden files or folders skipped" in dataset.notes


def test_many_tars_win_over_their_tables_and_a_partly_unpacked_one_is_a_doubt():
    for number in range(21):
        pack(f"in/{number:05}.tar", {f"{number:09}.png": encoded(numbered(number))})
        pq.write_table(pa.table({"key": [f"{number:09}"]}), f"in/{number:05}.parquet")
    assert understood("in") == (list(range(21)), [], [None] * 21)
    pack("part/all.zip", {f"{number}.png": encoded(image) for number, image in enumerate(STACK)})
    with pytest.raises(InputError, match=r"25 images in .* beside all"):
        read(lay_out(*["all"] * 25, root="part"))
    assert len(read("part", format="archive")[1]) == 30


def test_a_sample_with_two_pictures_is_a_doubt():
    fields = {f"{n}.{field}": encoded(numbered(n + at)) for n in range(2) for at, field in ((0, "png"), (9, "seg.png"))}
    with pytest.raises(InputError, match="set `image_column`"):
        read(pack("0.tar", fields))
    assert understood("0.tar", image_column="png")[0] == [0, 1]


def test_a_file_per_class_and_the_class_train():
    save({"apple": STACK[:2].reshape(2, 64), "cat": STACK[2:3].reshape(1, 64)})
    assert read("in")[2] == ["apple", "apple", "cat"]
    with pytest.raises(InputError, match=r"train\.npy may be the training split.*`labels: names`"):
        read(save({"train": STACK[3:5].reshape(2, 64)}))
    assert read("in", labels="names")[2] == ["apple", "apple", "cat", "train", "train"]
    assert understood("in", test="none")[0] == [3, 4]


def test_arrays_of_classes_and_splits():
    save({"a_train": STACK[:1], "b_train": STACK[1:2], "a_test": STACK[2:3], "b_test": STACK[3:4]})
    assert understood("in") == ([0, 1], [2, 3], list("abab"))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"images": STACK, "masks": STACK}, "masks.npy may be classes"),
        ({"0": np.zeros((64, 64)), "1": np.zeros((64, 64))}, "may be one image or 64"),
        ({"0": np.zeros((3, 8, 8)), "1": np.zeros((3, 8, 8))}, "may be one image or 3"),
        ({"0": STACK * 3, "1": np.linspace(0, 1, 64).reshape(1, 1, 8, 8)}, r"look like 0\.\.1, and the other arrays"),
    ],
)
def test_arrays_that_may_not_belong_together_are_refused(arrays, message):
    with pytest.raises(InputError, match=message):
        read(save(arrays))


def test_one_of_several_arrays_is_chosen_and_pickles_and_statistics_are_passed_over():
    np.savez("a.npz", arr_0=STACK, mu=np.zeros(64), sigma=np.eye(64), z=np.ones((30, 16)), about=np.array({"a": 1}))
    assert np.array_equal(read("a.npz")[1], STACK)
    np.savez("b.npz", sharp_train=STACK[:2], blurred_train=STACK[2:4], sharp_test=STACK[4:5], blurred_test=STACK[5:6])
    with pytest.raises(InputError, match="sharp_train, blurred_train; set `image_column`"):
        read("b.npz")
    assert understood("b.npz", image_column="sharp")[:2] == ([0, 1], [4])


def test_a_folder_of_several_data_sets_is_a_doubt():
    save({"digits": STACK})
    pack("in/photos.tar", {f"{number}.png": encoded(image) for number, image in enumerate(STACK[:25])})
    with pytest.raises(InputError, match=r"30 images in digits\.npy, beside photos\.tar.*`format: arrays`"):
        read("in")
    assert [len(read("in", format=kind)[1]) for kind in ("arrays", "archive")] == [30, 25]
