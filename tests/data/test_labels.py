"""A data set has its true labels, or none."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from forms import csv_text, lay_out, numbered, numbers_in, pack, put
from hypothesis import given
from hypothesis import strategies as st
from support import encoded, read

from bench import InputError
from bench.data.formats.label_table import read_table

LABELS = ["très", "niño", "très", "niño"]
CLEAN = "file,label\n" + "".join(f"{number:02}.png,{label}\n" for number, label in enumerate(LABELS))
STACK = np.stack([numbered(number) for number in range(4)])


def labels_of(table, name="labels.csv", **keys):
    put({name: table})
    return read(lay_out(*"...."), labels=name, **keys)[2]


@given(
    st.permutations(range(4)),
    st.lists(st.sampled_from(["a", "b c", "d,e", 'f"g', "h;i", "7"]), min_size=4, max_size=4),
    st.sampled_from(["{:02}.png", "{:02}", "{}", "./in/{:02}.png", "C:\\data\\in\\{:02}.PNG", "{:02}.jpg"]),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([[], [["My own photos, second try"], []]]),
    st.booleans(),
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(order, labels, name, mark, newline, encoding, title, swap):
    rows = [["File name", "Class"], *([name.format(number), labels[number]] for number in order)]
    writer = csv.writer(text := io.StringIO(), delimiter=mark, lineterminator=newline)
    writer.writerows(title + [row[::-1] if swap else row for row in rows])
    Path("t.csv").write_bytes(text.getvalue().encode(encoding))
    table = read_table(Path("t.csv"), None, {number: f"/x/in/{number:02}.png" for number in range(4)}, 4)
    assert [table.columns["Class"][table.rows[number]] for number in range(4)] == labels


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("labels.csv", CLEAN.partition("\n")[2]),
        ("labels.txt", CLEAN.partition("\n")[2].replace(",", " ")),
        ("labels.csv", CLEAN.replace("file,label", "foto,especie")),
        ("labels.csv", CLEAN.replace("label\n", "label\n99.png,other\n") + "03.png,niño\n"),
        ("labels.csv", ",id,label\n" + "".join(f"{3 - n},{n},{LABELS[n]}\n" for n in range(4))),
        ("labels.json", json.dumps({f"{number:02}": label for number, label in enumerate(LABELS)})),
    ],
)
def test_other_forms_of_a_table(name, table):
    assert labels_of(table, name) == LABELS


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (CLEAN.replace("02.png", "22.png"), r"02\.png: no label in labels\.csv"),
        (CLEAN + "01.png,très\n", r"labels\.csv:6: .*'niño' for the same image on line 3"),
        (CLEAN.replace("00.png,très", "00.png,"), r"labels\.csv:2: the label is empty"),
        (CLEAN.replace("00.png,très", "00.png,a,b"), r"labels\.csv:2: more cells"),
        (CLEAN.replace("0", "x"), "no column names the image files, such as 00.png"),
        ("", "no column names the image files"),
        ("file,kind,age\n00,a,1\n01,b,1\n02,a,2\n03,b,2\n", "kind, age; set `label_column`"),
        ("file,label,class\n00,a,1\n01,b,1\n02,a,2\n03,b,2\n", r"\(label, class\); set `label_column`"),
    ],
)
def test_a_table_that_leaves_doubt_is_refused(table, message):
    with pytest.raises(InputError, match=message):
        labels_of(table)


def test_label_column_settles_it_and_a_changed_table_is_read_again():
    for ages in ("1122", "1212"):
        table = "file,label,Age\n" + "".join(f"{number},a,{age}\n" for number, age in enumerate(ages))
        assert labels_of(table, label_column="age") == list(ages)


def test_text_that_is_not_unicode_asks_for_its_encoding():
    put({"pixels.csv": csv_text(STACK, LABELS).encode("cp1252")})
    for labels in (lambda **keys: labels_of(CLEAN.encode("cp1252"), **keys), lambda **k: read("pixels.csv", **k)[2]):
        with pytest.raises(InputError, match=r"csv:2: .*set `encoding`"):
            labels()
        assert labels(encoding="cp1252") == LABELS


def test_names_that_several_folders_share():
    lay_out("train/1.png", "train/2.png", "test/1.png")
    put({"labels.csv": "id,label\n1,a\n2,b\n"})
    assert read("in", labels="labels.csv")[2] == ["a", "b", None]
    lay_out("x/1.png", "y/1.png", root="two")
    with pytest.raises(InputError, match="give the names with their folders"):
        read("two", labels="labels.csv")


def test_a_table_labels_the_test_path_too():
    lay_out("flat/a.png", "flat/b.png", "validation/c.png")
    put({"labels.csv": "a,x\nb,y\nc,y\n"})
    assert read("in/flat", labels="labels.csv", test="./in/validation")[2] == list("xyy")


def test_each_split_has_its_own_metadata():
    lay_out("train/0.png", "train/1.png", "test/0.png")
    put(
        {
            "in/train/metadata.csv": "file_name,label\n0.png,a\n1.png,b",
            "in/test/metadata.csv": "file_name,label\n0.png,b",
        }
    )
    assert read("in")[2] == list("abb")


@pytest.mark.parametrize("labels", [None, "none"])
def test_a_split_column_holds_images_out(labels):
    splits = ["train", "test", "train", "val"]
    put({"in/metadata.csv": "file_name,split,label\n" + "".join(f"0{n}.png,{splits[n]},{n}\n" for n in range(4))})
    pq.write_table(pa.table({"image": list(map(encoded, STACK)), "split": splits}), "all.parquet")
    for path in (lay_out(*"...."), "all.parquet"):
        dataset = read(path, labels=labels)[0]
        assert (numbers_in(dataset.subset("train")), numbers_in(dataset.subset("held_out"))) == ([0, 2], [1])
        assert numbers_in(read(path, labels=labels, test="validation")[0].subset("held_out")) == [3]


@pytest.mark.parametrize("column", ["text", "label"])
def test_captions_and_numbers_leave_the_folders_names(column):
    put({"in/metadata.csv": f"file_name,{column}\ncat/00.png,1\ndog/01.png,0\n"})
    assert read(lay_out("cat", "dog"))[2] == ["cat", "dog"]


@pytest.mark.parametrize(
    ("stored", "labels"),
    [
        ([[0, 1], [1, 0]], ["1", "0"]),
        ([[0.3, 1.5], [0.1, 0.2]], [None] * 2),
        ([0.31, 0.77], [None] * 2),
        (None, [None] * 2),
    ],
)
def test_stylegans_labels_are_classes_only_if_they_are(stored, labels):
    files = {f"0000{n}/img0000{n}000.png": encoded(numbered(n)) for n in range(2)}
    listed = stored and list(zip(files, stored, strict=True))
    assert read(pack("a.zip", files | {"dataset.json": json.dumps({"labels": listed})}))[2] == labels


@pytest.mark.parametrize(
    "matrix",
    [
        [[0, 0], [1, 0], [0, 1], [0, 1]],
        [[1, 1], [1, 0], [0, 1], [0, 1]],
        [[0, 2], [1, 0], [2, 1], [0, 1]],
        [0.5, 1.25, 2.75, 3.5],
        [0, 1, np.nan, 1],
    ],
)
def test_only_one_hot_rows_and_discrete_values_are_labels(matrix):
    np.savez("a.npz", x=STACK, y=matrix)
    pq.write_table(pa.table({"image": list(map(encoded, STACK)), "labels": matrix}), "a.parquet")
    dataset = read("a.npz")[0]
    assert dataset.classes == ()
    assert "no labels, as a.npz/y does not give each image one class" in dataset.notes
    assert read("a.parquet")[0].classes == (() if np.isfinite(matrix).all() else ("0.0", "1.0"))


def test_several_label_columns_in_arrays_parquet_and_pixel_tables():
    columns = {"label": [0, 0, 1, 1], "target": [5, 6, 5, 6]}
    np.savez("a.npz", x=STACK, **columns)
    pq.write_table(pa.table({"image": list(map(encoded, STACK)), **columns}), "a.parquet")
    put({"a.csv": csv_text(STACK, ["0,5", "0,6", "1,5", "1,6"], "label,target")})
    for path in ("a.npz", "a.parquet", "a.csv"):
        with pytest.raises(InputError, match=r"several label columns.*`label_column`"):
            read(path)
        assert read(path, label_column="target")[2] == list("5656")
        assert read(path, labels="none")[0].classes == ()


def test_a_table_of_file_names_does_not_fit_an_array():
    np.save("a.npy", STACK)
    put({"labels.csv": CLEAN})
    with pytest.raises(InputError, match="`labels` lists image files"):
        read("a.npy", labels="labels.csv")
