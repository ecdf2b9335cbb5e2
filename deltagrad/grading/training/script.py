"""Run a script or a notebook as Python would, with a given compiler, and leave no trace of it.

An import hook gives the learner's own modules the same compiler. `FileGuard` learns of each write
from an audit hook. It moves the file aside, gives the program a copy, and puts it back at the end.
"""

import builtins
import os
import random
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, chdir, contextmanager, suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from autograd.usercode import author_of_file, is_users
from deltagrad.runner import is_notebook, read_sources, remember

Compiler = Callable[[str, str], CodeType]  # takes a module's text and the name of its file


def run_file(path: Path, arguments: Sequence[str], folder: Path, compiler: Compiler) -> ModuleType:
    """Run it as the main program, with `folder` as the working directory."""
    sources, main = read_sources(path), ModuleType("__main__")
    vars(main).update(__file__=str(path.resolve()), __builtins__=builtins)
    if is_notebook(path):
        vars(main).update(display=print)
    random.seed(0)  # so that a second check says the same
    np.random.seed(0)
    argv, sys.argv = sys.argv, [str(path), *arguments]
    try:
        with _own_modules(path.resolve().parent, main, compiler), chdir(folder):
            for source in sources:
                if source.writes:
                    source.write(Path.cwd())
                    PathFinder.invalidate_caches()
                else:
                    name = source.name if is_notebook(path) else str(path)
                    remember(name, source.text)
                    exec(compiler(source.text, name), vars(main))
    finally:
        sys.argv = argv
    return main


@contextmanager
def _own_modules(folder: Path, main: ModuleType, compiler: Compiler) -> Iterator[None]:
    """Import the learner's modules afresh and with this compiler, even one that is called `nn`."""

    class OwnLoader(SourceFileLoader):
        def get_code(self, fullname: str) -> CodeType:
            remember(self.path, text := self.get_source(fullname) or "")
            return compiler(text, self.path)

    class OwnFinder(PathFinder):
        @classmethod
        def find_spec(cls, fullname: str, path: Any = None, target: Any = None) -> Any:
            spec: ModuleSpec | None = PathFinder.find_spec(fullname, path)
            if spec and spec.origin and spec.origin.endswith(".py") and _is_own(spec.origin):
                spec.loader = OwnLoader(fullname, spec.origin)
                return spec
            return spec if spec and fullname in own else None

    files = [*folder.glob("*.py"), *folder.glob("*/__init__.py"), *folder.glob("nn/*.py")]
    own = {f.relative_to(folder).parts[0].removesuffix(".py") for f in files if _is_own(f)}
    own -= sys.stdlib_module_names
    hidden = {name: m for name, m in sys.modules.items() if name.partition(".")[0] in own}
    before, path = set(sys.modules) - set(hidden), sys.path[:]
    hidden["__main__"] = sys.modules["__main__"]
    for name in hidden:
        del sys.modules[name]
    sys.modules["__main__"] = main
    sys.path.insert(0, str(folder))
    sys.meta_path.insert(sys.meta_path.index(PathFinder), OwnFinder)
    PathFinder.invalidate_caches()
    try:
        yield
    finally:
        sys.meta_path.remove(OwnFinder)
        sys.path[:] = path
        for name in [name for name in set(sys.modules) - before if is_users(name)]:
            del sys.modules[name]
        sys.modules.update(hidden)


def _is_own(file: Path | str) -> bool:
    return author_of_file(str(file)) == "user"


class _Guards(threading.local):
    current: "FileGuard | None" = None


_GUARDS = _Guards()


class FileGuard:
    """Puts back every file that the program changes, and removes those it makes in `folders`."""

    def __init__(self, *folders: Path) -> None:
        self.folders = {folder.resolve() for folder in folders}
        self.seen: set[Path] = set()
        self.undo = ExitStack()

    def __enter__(self) -> "FileGuard":
        _listen()
        _GUARDS.current = self
        return self

    def __exit__(self, *_: object) -> None:
        _GUARDS.current = None
        self.undo.close()

    def protect(self, name: object) -> None:
        """The program is about to change the file or the folder of this name."""
        if not isinstance(name, str | bytes | os.PathLike):
            return
        path = Path(os.fsdecode(name)).resolve()
        if not self.seen.isdisjoint([path, *path.parents]) or "__pycache__" in path.parts:
            return
        _GUARDS.current = None
        try:
            if path.is_file() or path.is_dir():
                aside = Path(tempfile.mkdtemp(prefix=".before-check-", dir=path.parent), path.name)
                path.rename(aside)
                self.undo.callback(_put_back, aside, path)
                (shutil.copytree if aside.is_dir() else shutil.copy2)(aside, path)
            elif not path.exists() and not self.folders.isdisjoint(path.parents):
                self.undo.callback(_remove, path)
            else:
                return
            self.seen.add(path)
        finally:
            _GUARDS.current = self


def _remove(path: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def _put_back(aside: Path, path: Path) -> None:
    _remove(path)
    aside.rename(path)
    aside.parent.rmdir()


@cache
def _listen() -> None:
    """Python announces each change to a file, to hooks that cannot be taken off again."""

    def announce(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "sys._getframe" or (guard := _GUARDS.current) is None:
            return
        if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
            if not (isinstance(arguments[0], str) and os.path.isdir(arguments[0])):
                guard.protect(arguments[0])
        elif event in ("os.remove", "os.truncate", "shutil.rmtree"):
            guard.protect(arguments[0])
        elif event == "os.rename":
            guard.protect(arguments[0])
            guard.protect(arguments[1])
        elif event == "os.mkdir" and not os.path.exists(arguments[0]):
            guard.protect(arguments[0])

    sys.addaudithook(announce)


def protecting(function: Any) -> Any:
    """The function, guarded if it saves without telling Python, as `torch.save` does."""

    def guarded_call(*arguments: Any, **options: Any) -> Any:
        for name in *arguments, *options.values():
            if _GUARDS.current and isinstance(name, str | Path) and not os.path.isdir(name):
                _GUARDS.current.protect(name)
        return function(*arguments, **options)

    name = str(getattr(function, "__name__", ""))
    is_writer = name in ("File", "connect", "imwrite") or name.startswith("save")
    return guarded_call if is_writer else function


@contextmanager
def no_plots() -> Iterator[None]:
    """Show none of the figures that the program makes, and close them."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    figures = set(pyplot.get_fignums()) if pyplot else set()
    with pyplot.ioff() if pyplot else ExitStack():
        try:
            yield
        finally:
            if pyplot := sys.modules.get("matplotlib.pyplot"):
                for number in set(pyplot.get_fignums()) - figures:
                    pyplot.close(number)
