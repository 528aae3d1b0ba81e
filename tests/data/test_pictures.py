import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import clothes, colour_clothes, encoded, image_folder, read, write

from bench import InputError
from bench.data import pictures


@pytest.fixture(autouse=True)
def folder():
    Path("in").mkdir()


def test_mixed_sizes_are_cropped_and_resized_by_a_recorded_rule():
    for index, (width, height) in enumerate([(20, 30), (64, 64), (500, 10)]):
        image, side = Image.new("L", (width, height), 0), min(width, height)
        image.paste(200, ((width - side) // 2, (height - side) // 2, (width + side) // 2, (height + side) // 2))
        image.save(f"in/{index}.png")
    dataset, samples, _ = read("in")
    assert samples.shape == (3, 1, 64, 64)
    assert (samples == 200).all()
    assert "largest centre square, resized to 64x64" in " ".join(dataset.notes)
    assert read("in", crop="none", size=16)[1][2].min() == 0
    with pytest.raises(InputError, match="crop: 16 does not fit a picture of 500x10"):
        read("in", crop=16)


def test_one_large_image_after_many_of_one_size_is_noticed():
    image_folder("in", clothes()[0][:5])
    Image.new("RGB", (40, 30)).save("in/last.png")
    assert read("in")[0].shape == (3, 64, 64)
    assert read("in", size=28)[0].shape == (3, 28, 28)


def test_colour_modes_are_converted_and_transparency_is_white():
    red = Image.new("RGB", (8, 8), (255, 0, 0))
    Image.new("L", (8, 8), 90).save("in/0.png")
    red.convert("P").save("in/1.gif")
    Image.new("RGBA", (8, 8), (0, 0, 0, 0)).save("in/2.png")
    red.convert("CMYK").save("in/3.TIFF")
    assert read("in")[1][:, :, 0, 0].tolist() == [[90, 90, 90], [255, 0, 0], [255, 255, 255], [255, 0, 0]]
    assert read("in", channels=1)[1][1, 0, 0, 0] == 76


def test_sixteen_bit_and_float_images_are_scaled_not_clipped():
    Image.fromarray(np.full((8, 8), 100 * 257, np.uint16)).save("in/0.png")
    Image.fromarray(np.full((8, 8), 0.2, np.float32)).save("in/1.tif")
    assert read("in")[1][:, 0, 0, 0].tolist() == [100, 51]
    Image.fromarray(np.full((8, 8), 40, np.float32)).save("in/2.tif")
    with pytest.raises(InputError, match=r"2\.tif: has values outside 0\.\.1"):
        read("in")


def test_photos_are_turned_upright():
    upright, exif = colour_clothes(1)[0].transpose(1, 2, 0), Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(upright).save("in/0.png")
    Image.fromarray(np.rot90(upright)).save("in/1.png", exif=exif)
    first, second = read("in")[1]
    assert np.array_equal(first, second)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cut.jpg", lambda: encoded(colour_clothes(1)[0], "JPEG")[:-150], "truncated"),
        ("empty.png", bytes, "not an image"),
        ("phone.heic", bytes, "convert to PNG or JPEG"),
        ("huge.pgm", lambda: b"P5 20000 20000 255\n", "exceeds limit"),
    ],
)
def test_an_unreadable_file_is_named(name, content, message):
    image_folder("in", colour_clothes(3))
    Path("in", name).write_bytes(content())
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read("in")


def test_an_animation_is_not_cut_to_its_first_frame():
    Image.new("L", (8, 8), 0).save("in/stack.tif", save_all=True, append_images=[Image.new("L", (8, 8), 9)])
    with pytest.raises(InputError, match="several frames"):
        read("in")


def test_nested_folders_are_labels_and_hidden_ones_are_skipped():
    images = clothes()[0]
    image_folder("in/wrapper", images[:4], ["train/deep", "cat", "10", "9"])
    image_folder("in/wrapper/.thumbnails", images[:2])
    image_folder("in/__MACOSX", images[:2])
    write("in/wrapper/cat/._00001.png", "resource fork")
    Path("in/wrapper/cat/loop").symlink_to(Path("in").resolve())
    dataset, samples, _ = read("in")
    assert len(samples) == 4
    assert dataset.classes == ("9", "10", "cat", "train")


def test_train_and_test_folders_are_splits():
    image_folder("in", clothes()[0][:7], ["train/a", "train/b", "train/b", "Test/a", "Test/b", "val/a", "val/b"])
    dataset, _, labels = read("in")
    assert (dataset.train_count, dataset.held_out_count, labels) == (3, 2, ["a", "b", "b", "a", "b"])
    assert "not used: val" in dataset.notes[0]


def test_a_test_folder_with_one_class_keeps_its_label():
    image_folder("in", clothes()[0][:4], ["train/a", "train/b", "test/b", "test/b"])
    assert read("in")[2] == ["a", "b", "b", "b"]


def test_an_empty_folder_is_named_with_the_accepted_types():
    with pytest.raises(InputError, match=r"in: found no files; expected images \(png"):
        read("in")


def test_changed_data_is_read_again_even_with_the_same_size_and_date():
    for index in range(2):
        Image.new("L", (8, 8), 10).save(f"in/{index}.bmp")
    before, status = read("in")[0], Path("in/0.bmp").stat()
    Image.new("L", (8, 8), 99).save("in/0.bmp")
    os.utime("in/0.bmp", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert read("in")[0].hash != before.hash


def test_decoding_in_several_processes_keeps_the_order(monkeypatch):
    monkeypatch.setattr(pictures, "PROCESSES_FROM", 1)
    assert np.array_equal(read(image_folder("in", clothes()[0][:600]))[1], clothes()[0][:600])


@pytest.mark.parametrize("size", [8, 64])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_resizing_equals_pillows_bicubic_up_to_rounding(size, mode):
    picture = Image.fromarray(np.random.default_rng(0).integers(64, 192, (30, 40, 3), dtype=np.uint8)).convert(mode)
    for name in "ab":
        picture.save(f"{name}.png")
    expected = np.atleast_3d(picture.crop((5, 0, 35, 30)).resize((size, size), Image.Resampling.BICUBIC))
    assert np.abs(read(".", size=size)[1][0].transpose(1, 2, 0).astype(int) - expected).max() <= 2


def test_arm_linux_resizes_with_pillow_and_needs_no_cykooz(empty_cache):
    picture = Image.fromarray(np.random.default_rng(0).integers(256, size=(30, 30, 3), dtype=np.uint8))
    for name in "ab":
        picture.save(f"in/{name}.png")
    code = (
        "import platform, sys; sys.platform, platform.machine = 'linux', lambda: 'aarch64'\n"
        "sys.modules['cykooz_resizer'] = None\n"
        "from bench.data.prepare import DataSpec, prepare\n"
        "print(prepare(DataSpec(name='', path='in', size=16)).array[0].transpose(1, 2, 0).tobytes().hex())"
    )
    pixels = subprocess.run([sys.executable, "-c", code], stdout=-1, text=True, check=True).stdout
    assert bytes.fromhex(pixels) == picture.resize((16, 16), Image.Resampling.BICUBIC).tobytes()
