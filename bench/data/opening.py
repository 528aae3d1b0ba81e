"""From a user's path to a `Source`, with the test split and the labels that the user asked for."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from bench.data.folder import Tree, open_tree
from bench.data.formats.choice import read_files
from bench.data.formats.sidecars import is_sidecar, with_sidecars
from bench.data.formats.splits import split_in, split_word, without_ending, words
from bench.data.source import Source, Split
from bench.data.spec import Reading
from bench.errors import InputError

Reader = Callable[[list[str], Path, Reading], Source]
"""Takes the files, the folder that they were found under, and how to read them."""


def _named(tree: Tree, name: str) -> set[str]:
    """The files of a split with a name of its own: in a folder `extra`, or called like `extra_32x32.mat`."""
    wanted = words(name)
    in_folder = cache(lambda folder: wanted in map(words, Path(folder).relative_to(tree.root).parts))
    found = {file for file in tree.files if in_folder(file.rpartition(os.sep)[0])}
    return found or {file for file in tree.files if words(Path(file).name)[: len(wanted)] == wanted}


def _training_files(tree: Tree, held_out: set[str]) -> list[str]:
    """A folder `train` beside the held-out one is a split, unless that one has a class of this name."""
    files = [file for file in tree.files if file not in held_out]
    if not held_out or any(split_word(name) == "train" for name in {Path(file).parent.name for file in held_out}):
        return files
    above = Path(os.path.commonpath(held_out)).parents
    for prefix in (f"{folder}{os.sep}" for folder in above if folder.is_relative_to(tree.root)):
        tops = ((file, file[len(prefix) :].partition(os.sep)) for file in files if file.startswith(prefix))
        if train := [file for file, (top, below, _) in tops if below and split_word(without_ending(top)) == "train"]:
            return train
    return files


def _held_out(source: Source, other: Source) -> Split:
    """The images of `other`, or of its test split, with their classes called as `source` calls them."""
    split = other.test or other.train
    known = {*(source.train.labels or ()), *source.class_names}
    names = {str(number): name for number, name in enumerate(other.class_names) if name in known}
    if split.labels and any(split.labels):
        return replace(split, labels=[names.get(str(label), label) for label in split.labels])
    # The folder of a single class is none of its subfolders.
    only = Path(os.path.commonprefix(list(split.files)) + "_").parent.name if split.files else None  # noqa: RUF071
    return replace(split, labels=[only] * split.count if only in known else None)


def _read(path: Path, reading: Reading, read: Reader, stack: ExitStack) -> tuple[Source, list[str]]:
    """And the files that may hold its labels."""
    tree, test_path = stack.enter_context(open_tree(path, reading)), reading.path_of("test")
    sidecars = list(filter(is_sidecar, tree.files))
    if not test_path and (reading.test in (None, "none") or split_word(str(reading.test))):
        return read(tree.files, tree.root, reading).noting(*tree.notes), sidecars
    alone = reading.model_copy(update={"test": None, "format": None})
    held_out = tree.under(test_path) if test_path else _named(tree, str(reading.test))
    if held_out and len(held_out) == len(tree.files):
        raise InputError(f"`test: {reading.test}` holds all of {path}, and test images never train")
    if not test_path and not held_out:
        raise _no_such_split(path, reading)
    files = _training_files(tree, held_out)
    source = read(files, tree.root, reading.model_copy(update={"test": "none"}))
    test_tree = stack.enter_context(open_tree(test_path, alone)) if test_path and not held_out else tree
    test_files = [file for file in test_tree.files if file in held_out or not held_out]
    other = read_files(test_files, test_tree.root, alone)
    unused = len(tree.files) - len(files) - len(held_out)
    notes = f"test split: {Path(str(reading.test)).name}", f"{unused:,} files beside `train` not used" * bool(unused)
    sidecars = list(dict.fromkeys([*sidecars, *filter(is_sidecar, test_files)]))
    return replace(source, test=_held_out(source, other)).noting(*notes, *tree.notes), sidecars


def _no_such_split(path: Path, reading: Reading) -> InputError:
    return InputError(
        f"{path}: has no split '{reading.test}' beside its training images; "
        f"for a folder elsewhere, write its path, as in `test: ./{reading.test}`"
    )


@contextmanager
def open_source(path: Path, reading: Reading, read: Reader = read_files) -> Iterator[Source]:
    """Its pictures can be decoded while the block runs."""
    if reading.test and not reading.path_of("test") and split_in(reading.test) == "train":
        raise InputError(f"`test: {reading.test}` names the training split; `test` is what is held out")
    if (table := reading.path_of("labels")) and not table.is_file():
        raise InputError(f"{table}: no such file; `labels` is a table's path, names or none")
    with ExitStack() as stack:
        source, sidecars = _read(path, reading, read, stack)
        source = with_sidecars(source, sidecars, reading)
        if reading.labels == "none":
            source = source.labelled(None)
        if source.doubt:
            raise InputError(source.doubt)
        if not source.train.count:
            raise InputError(f"{path}: holds no images")
        if reading.test not in (None, "none") and not source.test:
            raise _no_such_split(path, reading)
        yield source
