"""Running a user's file, as a package of its own: the neighbours of two files may be namesakes."""

import builtins
import importlib
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from bench.errors import InputError, first_line
from bench.files import digest
from bench.store.code import Code, read_code

MAIN, PACKAGE_PREFIX = "__file_itself__", "bench_user_file_"


@contextmanager
def naming_errors(path: Path) -> Iterator[None]:
    """Whatever a user's file raises in the block is bad input, named by the file's last line that led to it."""
    try:
        yield
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        if not lines:
            raise
        cause = f"{type(error).__name__}: {first_line(error)}"
        if isinstance(error, SystemExit):
            cause = 'ends the program; put what a script does under `if __name__ == "__main__":`'
        raise InputError(f"{path}:{lines[-1]}: {cause}") from None


class _Package(MetaPathFinder, Loader):
    """Serves the bytes that were hashed, so that a later edit never runs under the earlier id."""

    def __init__(self, name: str, code: Code) -> None:
        self._name, self._code, self._root = name, code, code.path.parent
        tops = {file.relative_to(self._root).parts[0] for file in code.files if file.is_relative_to(self._root)}
        self._local = {name for top in tops if self._is_local(name := top.removesuffix(".py"))}

    def _is_local(self, name: str) -> bool:
        """As in any program, a neighbour cannot shadow a module that is already loaded."""
        return name not in sys.modules or Path(getattr(sys.modules[name], "__file__", None) or "") in self._code.files

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        package, *parts = name.split(".")
        if package != self._name:
            return None
        place = self._root.joinpath(*parts)
        if not parts:
            (spec := ModuleSpec(name, None, is_package=True)).submodule_search_locations = [str(place)]
            return spec
        files = [self._code.path] if parts == [MAIN] else [place / "__init__.py", place.with_suffix(".py")]
        if file := next((file for file in files if file in self._code.files), None):
            inside = [str(place)] if file == place / "__init__.py" else None
            return spec_from_file_location(name, file, loader=self, submodule_search_locations=inside)
        return None

    def exec_module(self, module: ModuleType) -> None:
        file = Path(str(module.__file__))
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        exec(compile(self._code.files[file], file, "exec", dont_inherit=True), vars(module))

    def _import(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        if level or (top := name.partition(".")[0]) not in self._local:
            return __import__(name, globals, locals, fromlist, level)
        module = __import__(f"{self._name}.{name}", fromlist=fromlist)
        return module if fromlist else sys.modules[f"{self._name}.{top}"]


def user_module(path: Path) -> ModuleType:
    code = read_code(path)
    name = PACKAGE_PREFIX + digest(str(path), code.hash)
    if name not in sys.modules:
        sys.meta_path.insert(0, _Package(name, code))
    # For what the file imports in other ways than by a statement.
    sys.path.insert(0, str(path.parent))
    try:
        with naming_errors(path):
            return importlib.import_module(f"{name}.{MAIN}")
    finally:
        sys.path.remove(str(path.parent))
