"""What of a variant's or an architecture's source goes into a run's id. Nothing here runs that source."""

import ast
import importlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from bench.errors import InputError
from bench.files import digest

SHIPPED = "bench.variants"


@cache
def shipped_folder() -> Path:
    return Path(importlib.import_module(SHIPPED).__path__[0])


def _by_name(folder: Path) -> dict[str, Path]:
    return {path.stem.replace("_", "-"): path for path in sorted(folder.glob("[!_]*.py"))}


@cache
def shipped_variants() -> dict[str, Path]:
    return _by_name(shipped_folder())


@cache
def shipped_addons() -> dict[str, Path]:
    return _by_name(shipped_folder() / "addons")


@cache
def released() -> dict[str, dict[str, Any]]:
    """The `text`, `imports` and `settings` of each shipped file in release 0.3.0, whose ids rest on them."""
    return json.loads(Path(__file__).with_name("sources-0.3.json").read_text(encoding="utf-8"))


def is_file(name: str) -> bool:
    return name.endswith(".py")


@dataclass(frozen=True)
class Code:
    """A file with the local files that it imports."""

    path: Path
    hash: str
    """Without comments, docstrings or layout."""
    files: Mapping[Path, bytes]
    """Those that are the user's, as they were read."""
    library: frozenset[str]
    """What those import from `bench`, as dotted names."""

    @property
    def trees(self) -> dict[Path, ast.Module]:
        return {file: ast.parse(content) for file, content in self.files.items()}


def _imports(tree: ast.AST, file: Path, root: Path) -> Iterator[tuple[Path, str]]:
    """Each imported name, with the folder that it starts from."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((root, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = file.parents[node.level - 1] if node.level else root
            yield from ((base, f"{node.module or ''}.{alias.name}".lstrip(".")) for alias in node.names)


def _files_named(folder: Path, name: str) -> Iterator[Path]:
    for part in name.split("."):
        yield from filter(Path.is_file, (folder / f"{part}.py", folder / part / "__init__.py"))
        folder /= part


def _without_docstrings(tree: ast.Module) -> str:
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [
                line for line in node.body if not (isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant))
            ]
    return ast.unparse(tree)


def _declares_revision(tree: ast.AST) -> bool:
    return any(isinstance(node, ast.Name) and node.id.lower() == "revision" for node in ast.walk(tree))


def read_code(path: Path) -> Code:
    """A shipped file stands for its text of 0.3.0, and a later one for its name; their revisions tell the rest.

    A file that a user has put among the shipped ones declares no revision, and counts as the user's.
    """
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    waiting, texts, files, library = [path], dict[Path, str](), dict[Path, bytes](), set[str]()
    while waiting:
        if (file := waiting.pop()) in texts:
            continue
        shipped = file.parent == shipped_folder()
        if shipped and (frozen := released().get(file.stem)):
            texts[file] = frozen["text"]
            waiting += [file.with_stem(name) for name in frozen["imports"]]
            continue
        try:
            tree = ast.parse(content := file.read_bytes())
        except SyntaxError as error:
            raise InputError(f"{file}:{error.lineno}: {error.msg}") from None
        if (shipped or file.parent == shipped_folder() / "addons") and _declares_revision(tree):
            texts[file] = file.stem if shipped else f"addons.{file.stem}"
            continue
        for folder, name in _imports(tree, file, path.parent):
            if name.partition(".")[0] != "bench":
                waiting += _files_named(folder, name)
                continue
            library.add(name)
            if name.startswith(f"{SHIPPED}."):
                waiting += _files_named(shipped_folder(), name.removeprefix(f"{SHIPPED}."))
        texts[file], files[file] = _without_docstrings(tree), content
    return Code(path, digest(*texts.values()), files, frozenset(library))


def users_code(*names: str) -> list[Code]:
    return [read_code(Path(name)) for name in names if is_file(name)]


def code_hash(variant: str, architecture: str, *addons: str) -> str:
    """A shipped architecture or add-on goes by its name instead."""
    own = read_code(shipped_variants().get(variant, Path(variant)))
    return digest(own.hash, *(code.hash for code in users_code(architecture, *addons)))
