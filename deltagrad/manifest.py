"""Which files are the project's own. Only those go into a wheel, a source archive or a site.

A file that merely lies in one of our folders may be an exam or a gradebook, and a download has no
git to ask. So a file is ours if `manifest.txt` names it, or if one of our modules imports it. The
list needs only the data files, and the few modules that no other imports. It holds a digest of each
of the course's files too, since a notebook that has been worked in may hold anything.

The build hook runs this file before anything is installed, so it uses the standard library alone.
"""

import ast
import hashlib
import symtable
from collections.abc import Iterable, Iterator
from importlib.util import resolve_name
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
ROOT = PACKAGE.parent
MANIFEST = PACKAGE / "manifest.txt"
IN_A_CLONE = not (PACKAGE / "notebooks").is_dir()  # or in an unpacked download
HOME = ROOT if IN_A_CLONE else PACKAGE  # of notebooks/ and docs/, which a wheel moves inside
NOTEBOOKS = HOME / "notebooks"


def package_files() -> list[str]:
    """The files of `autograd`, `nn` and `deltagrad`, as paths from ROOT."""
    waiting = [ROOT / path for path in entries() if not path.startswith(("notebooks/", "docs/"))]
    found: set[Path] = set()
    while waiting:
        file = waiting.pop()
        if file not in found:
            found.add(file)
            if file.suffix in (".py", ".pyi"):
                waiting += [other for name in _imports(file) for other in _files_of(name)]
    return sorted(file.relative_to(ROOT).as_posix() for file in found)


def docs_files() -> list[str]:
    """The manual's pages and pictures, as paths from HOME, in the order of its contents."""
    return [path for path in entries() if path.startswith("docs/")]


def course_digests() -> dict[str, str]:
    """The name of each of the course's files in NOTEBOOKS, and the digest that it should have."""
    return {
        path.removeprefix("notebooks/"): listed_digest
        for path, listed_digest in entries().items()
        if path.startswith("notebooks/")
    }


def course_files(named: Iterable[Path] = ()) -> dict[str, Path]:
    """The course's files and then the `named` ones, by name. A named file replaces its namesake.

    Raises a ValueError if one that was not named differs from the course's own.
    """
    added: dict[str, Path] = {}
    for file in named:
        if added.setdefault(file.name, file) != file:
            raise ValueError(f"{added[file.name]} and {file} have the same name. Rename one.")
    digests = course_digests()
    files = {name: NOTEBOOKS / name for name in digests}
    changed = [n for n, file in files.items() if n not in added and digest(file) != digests[n]]
    if changed:
        raise ValueError(
            f"nothing was published, since these files in {NOTEBOOKS} have been edited or run, "
            f"and may hold private work: {', '.join(changed)}. Keep a copy elsewhere, and put the "
            "originals back (in a clone: git restore notebooks). To publish one as it is, name it: "
            "`deltagrad site --notebook FILE`, or for a package `python -m tools.adopt FILE`."
        )
    return files | added


def entries() -> dict[str, str]:
    """Each path in the manifest, and its digest if it has one."""
    lines = MANIFEST.read_text("utf-8").splitlines()
    pairs = (line.partition(" sha256=") for line in lines if line and not line.startswith("#"))
    return {path: listed_digest for path, _, listed_digest in pairs}


def digest(file: Path) -> str:
    """A file's SHA-256, whichever line endings git gave it."""
    return hashlib.sha256(file.read_bytes().replace(b"\r\n", b"\n")).hexdigest()


def _imports(file: Path) -> Iterator[str]:
    """The names of the modules that this one may load, its own package among them."""
    package = ".".join(file.parent.relative_to(ROOT).parts)
    yield package
    for node in ast.walk(ast.parse(file.read_bytes(), file)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            yield source
            # `from nn import train` takes a function, even if someone has left a train.py there.
            is_own_init = file.stem == "__init__" and source == package
            defined = set() if is_own_init else _defined_by_package(source)
            yield from (f"{source}.{a.name}" for a in node.names if a.name not in defined)


def _files_of(module: str) -> list[Path]:
    """The source of one of our modules, and the `__init__` of each package above it."""
    parts = module.split(".")
    if parts[0] not in ("autograd", "nn", "deltagrad"):
        return []
    above = _files_of(".".join(parts[:-1]))
    path = ROOT.joinpath(*parts)
    candidates = _init_files(path) or [path.with_suffix(".py")]
    return above + [file for file in candidates if file.is_file()]


def _init_files(folder: Path) -> list[Path]:
    return [file for file in (folder / "__init__.py", folder / "__init__.pyi") if file.is_file()]


def _defined_by_package(package: str) -> set[str]:
    names: set[str] = set()
    for file in _init_files(ROOT.joinpath(*package.split("."))):
        symbols = symtable.symtable(file.read_text("utf-8"), file.name, "exec")
        names.update(symbols.get_identifiers())
    return names
