"""Damage to the cache is noticed, and the file is made again."""

import os
from pathlib import Path

import pytest
from support import DAMAGE, clothes, image_folder

import bench
from bench.files import cached_intact


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("folder", ["features", "classifiers"])
def test_a_damaged_file_is_made_again(folder, damage, empty_cache):
    image_folder("real", clothes()[0][:40], clothes()[1][:40] % 2)
    expected = bench.score("real", clothes()[0][40:80], features="classifier")["fid"]
    for path in (empty_cache / folder).glob("[!.]*"):
        DAMAGE[damage](path)
    assert bench.score("real", clothes()[0][40:80], features="classifier")["fid"] == expected


def test_a_copied_file_and_a_sound_one_without_a_checksum_are_kept():
    path = cached_intact(Path("file"), lambda path: path.write_text("first"), Path.read_text)
    os.utime(path, (0, 0))
    assert cached_intact(path, None, None).read_text() == "first"
    Path(".file.seal").unlink()
    assert cached_intact(path, None, Path.read_text).read_text() == "first"
    Path(".file.seal").unlink()
    assert cached_intact(path, lambda path: path.write_text("second"), lambda path: 1 / 0).read_text() == "second"
