"""Run a hand-in's statements in order, so that no demonstration stands in the way of its work.

Each statement fails on its own. The work needs the statements that set its name, those that set the
names which they use, and so on. The needed ones share the time limit. Any other may still matter in
a way that its names do not show, so it runs too, but only for a moment.
"""

import __future__

import ast
import symtable
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from autograd.usercode import Location, author
from deltagrad.grading.handins.downloads import CLASHES
from deltagrad.grading.handins.forbidden_calls import is_handed_in
from deltagrad.runner import Failure, UnreadableFile, guarded, is_notebook, read_sources, remember

MOMENT = 0.1  # seconds of processor time
MAX_IMPORT_SECONDS = 30  # a large library is slow to load
GRACE = 2.0  # seconds for the watchdog to stop a statement, before the process is ended

Namespace = dict[str, Any]


def with_written_cells(files: list[Path]) -> list[Path]:
    """Write the files that notebooks make with `%%writefile`, and add the scripts among them."""
    written = []
    for notebook in filter(is_notebook, files):
        with suppress(UnreadableFile, *CLASHES):
            for cell in (cell for cell in read_sources(notebook) if cell.writes):
                written.append(cell.write(notebook.parent))
    return list(dict.fromkeys([*files, *(path for path in written if path.suffix == ".py")]))


def load(
    files: list[Path],
    names: set[str],
    seconds: float,
    skipped: list[str],
    report: Callable[..., None],
    notes: list[str],
) -> dict[Path, Namespace]:
    """Run the files that set any of these names, or else all. Gives what each has defined.

    Each statement is reported before it runs, with the most seconds that it should take. A failure
    that may matter is added to the `notes`.
    """
    programs = {path: statements for path in files if (statements := _read(path, notes))}
    if not programs:
        raise UnreadableFile("\n".join(notes) or "Your file is empty: it has no Python code.")
    needs = {path: _needed(list(programs[path]), names) for path in programs}
    spaces = {}
    with _own_modules_first(files):
        for path in [path for path in programs if needs[path]] or programs:
            spaces[path] = _new_namespace(path)
            for node, place in programs[path].items():
                key, needed = f"{place}, column {node.col_offset}", node in needs[path]
                if key in skipped:
                    notes.append(f"Left out, as it crashed or hung: {place}.")
                    continue
                if not needed and _is_self_test(node, spaces[path]):
                    continue
                allowed = max(MOMENT, seconds / 2) if needed else MOMENT
                imports = _has_import(node)
                spare = MAX_IMPORT_SECONDS if imports else GRACE
                report(allowed + spare, statement=key, needed=needed)
                start = time.process_time()
                failure = _run(node, place.file, spaces[path], allowed)
                if needed and failure:
                    notes.append(f"Left unfinished: {place}. {failure}")
                if needed and not imports:
                    seconds -= time.process_time() - start
    return spaces


def _new_namespace(path: Path) -> Namespace:
    """The globals of an empty module for this file."""
    module = ModuleType("__main__" if is_notebook(path) else "handin")
    module.__file__, module.__package__ = str(path), path.parent.name
    sys.modules[module.__name__] = module  # dataclasses and pickle look for it there
    return vars(module)


@contextmanager
def _own_modules_first(files: list[Path]) -> Iterator[None]:
    """Let imports find the student's modules, even one called `nn`, as in micrograd."""
    own = set()
    if len(files) > 1 or len(list(Path.cwd().iterdir())) > 1:  # a lone file has the student's name
        folders = [folder for path in files for folder in path.parents if is_handed_in(str(folder))]
        sys.path[:0] = map(str, dict.fromkeys(folders))
        own = {"nn", "autograd"} & {
            name for path in files for name in (path.stem, path.parent.name)
        }
    ours = {name: sys.modules.pop(name) for name in list(sys.modules) if name.split(".")[0] in own}
    yield
    sys.modules.update(ours)


def _read(path: Path, notes: list[str]) -> dict[ast.stmt, Location]:
    """A file's top-level statements, with their places. What is no Python is noted."""
    statements = {}
    try:
        sources = read_sources(path)
    except UnreadableFile as error:
        notes.append(f"{path.name}: {error}")
        return {}
    for source in (source for source in sources if not source.writes):
        file = str(path.with_name(f"{source.name} of {path.name}") if is_notebook(path) else path)
        remember(file, source.text)
        try:
            for node in ast.parse(source.text).body:
                statements[node] = Location.at(file, node.lineno)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            place = Location.at(file, getattr(error, "lineno", None) or 1)
            notes.append(f"Syntax error at {place}: {getattr(error, 'msg', error)}.")
    return statements


def _run(node: ast.stmt, file: str, space: Namespace, seconds: float) -> str:
    """Run one statement. If it fails, say why."""
    before, statement = dict(space), ast.Module([node], [])
    flags = __future__.annotations.compiler_flag  # an earlier statement may have asked for that
    try:
        guarded(lambda: exec(compile(statement, file, "exec", flags), space), max_seconds=seconds)
    except (Failure, KeyboardInterrupt) as failure:  # no Ctrl-C reaches this process
        return str(failure) or "Your code raised KeyboardInterrupt."
    finally:
        # `deltas = deltas(...)` and `for step in range(9)` replace no module, and none of the
        # student's own code. But after `from math import *`, `gamma = 2` stands.
        for name, old in before.items():
            is_own = callable(old) and getattr(old, "__module__", "") == before["__name__"]
            is_data = not (callable(now := space.get(name)) or isinstance(now, ModuleType))
            if is_data and (is_own or isinstance(old, ModuleType)):
                space[name] = old
    return ""


def _has_import(node: ast.stmt) -> bool:
    return any(isinstance(part, ast.Import | ast.ImportFrom) for part in ast.walk(node))


def _is_self_test(node: ast.stmt, space: Namespace) -> bool:
    """Does it call on our packages? A grader should not be stopped halfway."""
    used = (space.get(part.id) for part in ast.walk(node) if isinstance(part, ast.Name))
    uses_ours = any(isinstance(thing, ModuleType) and author(thing) == "ours" for thing in used)
    return uses_ours and not isinstance(node, ast.FunctionDef | ast.ClassDef)


def _needed(nodes: list[ast.stmt], names: set[str]) -> set[ast.stmt]:
    known = {node: _sets_and_uses(node) for node in nodes}
    wanted, needed = {"*", *names}, set[ast.stmt]()
    while more := {node for node, (sets, _) in known.items() if sets & wanted} - needed:
        needed |= more
        wanted.update(*(known[node][1] for node in more))
    return needed


def _sets_and_uses(node: ast.stmt) -> tuple[set[str], set[str]]:
    """The global names that a statement sets or stores into, and those that it uses."""
    if isinstance(node, ast.ImportFrom) and node.names[0].name == "*":
        return {"*"}, set()  # which may be any name
    try:
        tables = [symtable.symtable(ast.unparse(node), "", "exec")]
    except (SyntaxError, RecursionError):  # running it will say what is wrong
        return {getattr(node, "name", "")}, set()
    sets = {s.get_name() for s in tables[0].get_symbols() if s.is_assigned() or s.is_imported()}
    if not isinstance(node, ast.FunctionDef | ast.ClassDef):
        for part in ast.walk(node):
            if isinstance(part, ast.Attribute | ast.Subscript) and isinstance(part.ctx, ast.Store):
                sets.add(getattr(part.value, "id", ""))
    for table in tables:  # it grows, by the scopes inside each scope
        tables += table.get_children()
    symbols = [symbol for table in tables for symbol in table.get_symbols()]
    return sets, {s.get_name() for s in symbols if s.is_global() and s.is_referenced()}
