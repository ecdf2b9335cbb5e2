"""Sort a download into one hand-in for each student.

Canvas       leeann_LATE_501_9001_hw-1.py: name, user ID, file ID, and -1 after a second upload
Moodle       Ann Lee_11_assignsubmission_file/hw.py, or the same with _ in place of the /
Gradescope   submission_77/hw.py, with the names in submission_metadata.yml
by hand      ann.py, or else ann/hw.py or ann.zip
"""

import re
import shutil
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp
from zipfile import BadZipFile, ZipFile

MAX_BYTES, MAX_ENTRIES = 2**30, 50_000  # in one zip, unpacked
MAX_CODE_FILES = 100  # of one student
MAX_FILES_ALONE = 5  # in a Canvas download from a class of one
CLASHES = FileExistsError, IsADirectoryError, NotADirectoryError  # of a file with a folder
CANVAS = re.compile(
    r"(?:(?P<name>\w*?)_)??(?:LATE_)?(?P<id>\d+|anon_[^_]+)_"
    r"(?:(?P<upload>\d+)_|(?=(?:text|link)\.html$))(?P<file>.+)"
)
MOODLE = re.compile(r"(?P<name>.+)_(?P<id>\d+)_assignsubmission_[a-z]+_?(?P<file>.*)")
GRADESCOPE = "submission_metadata.yml"
LITTER = re.compile(r"\..*|__pycache__|__MACOSX|site-packages")


@dataclass
class HandIn:
    """One student's files, or one group's."""

    authors: list[tuple[str, ...]]
    """For each, their name in the download, and then any IDs."""
    page: str = ""
    """The name under which their system takes feedback."""
    files: dict[Path, Path] = field(default_factory=dict)
    """Where each file is, by the name that the student gave it."""

    def copy_to(self, folder: Path, given: list[Path]) -> list[Path]:
        """Copy the files, with those of the `given` ones that it lacks, and list its own code.

        Raises ValueError, in words for the student, if there is none.
        """
        _copy(self.files, folder)
        if not any(map(is_code, self.files)):  # beside code, a zip is its data
            unpack([folder / name for name in self.files if _is_zip(name)], folder)
        code = sorted(filter(is_code, files_in(folder)), key=lambda name: len(name.parts))
        if not code:
            raise ValueError("Your hand-in has no .py or .ipynb file")
        if len(code) > MAX_CODE_FILES:
            raise ValueError(f"Your hand-in has more than {MAX_CODE_FILES} files of code")
        for path in given:
            _copy(files_in(path), folder / code[0].parent / (path.name if path.is_dir() else ""))
        return [folder / name for name in code]


def _copy(files: dict[Path, Path], folder: Path) -> None:
    for name, source in files.items():
        if not (target := folder / name).exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)


def is_code(path: Path) -> bool:
    """Is this the name of a script or a notebook?"""
    return path.suffix.lower() in (".py", ".ipynb")


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def files_in(place: Path, name: str = "") -> dict[Path, Path]:
    """A folder's files by their names inside it, or one file, by `name` if that is given."""
    if not place.is_dir():
        return {Path(name or place.name): place}
    names = [path.relative_to(place) for path in sorted(place.rglob("*")) if path.is_file()]
    return {name: place / name for name in names if not any(map(LITTER.fullmatch, name.parts))}


def unpack(zips: list[Path], folder: Path) -> Path:
    """Unpack into the folder, and give it. `zipfile` lets no entry out, and makes no links."""
    size = count = 0
    for path in zips:
        try:
            with ZipFile(path) as archive:
                for entry in archive.infolist():
                    entry.filename = entry.filename.replace("\\", "/")  # as Windows may write it
                    size, count = size + entry.file_size, count + 1
                if size > MAX_BYTES or count > MAX_ENTRIES:
                    raise ValueError(f"it holds more than 1 GB, or more than {MAX_ENTRIES:,} files")
                archive.extractall(folder, archive.infolist())
        except (ValueError, RuntimeError, EOFError, BadZipFile, zlib.error, *CLASHES) as error:
            why = "it needs a password" if "password" in str(error) else error
            raise ValueError(f"{path.name} cannot be unpacked: {why}") from error
    return folder


def find_handins(place: Path, scratch: Path, own: list[Path], notes: list[str]) -> list[HandIn]:
    """The hand-ins in a folder, a zip or one file, without the lecturer's `own` files.

    Zips are unpacked in `scratch`. Whatever is left out is noted, so that no student is lost.
    """
    entries = _open_download(place, scratch, own, notes)
    handins: dict[object, HandIn] = {}
    metadata = next((path for path in entries if path.name == GRADESCOPE), None)
    submitters = _submitters(metadata) if metadata else {}
    uploads, others = _canvas_uploads(entries), []
    for path, found in uploads.items():
        name, number = found["name"] or found["id"], found["id"]
        new = HandIn([(name, number)], f"{name}_{number}_{found['upload'] or 0}_feedback")
        _add_upload(handins.setdefault((name, number), new).files, Path(found["file"]), path)
    for path in entries:
        if path in uploads or path == metadata:
            continue
        if path.name in submitters:
            handins[path] = HandIn(submitters[path.name] or [(path.name,)], files=files_in(path))
        elif moodle := MOODLE.fullmatch(path.name):
            name, number, file = moodle.groups()
            page = f"{name}_{number}_assignsubmission_file_feedback"
            new = HandIn([(name, f"Participant {number}")], page)
            handins.setdefault((name, number), new).files.update(files_in(path, file))
        elif path.is_file() and is_code(path):
            handins[path] = HandIn([(path.stem,)], files=files_in(path))
        else:
            others.append(path)

    by_folder = not handins  # beside hand-ins, a folder may be the lecturer's data
    for path in others:
        if by_folder and (path.is_dir() or _is_zip(path)):
            name = path.name if path.is_dir() else path.stem
            handins[path] = HandIn([(name,)], files=files_in(path))
        else:
            notes.append(f"Not graded: {path.name} (not a student's .py or .ipynb file)")
    return sorted(handins.values(), key=lambda handin: handin.authors)


def _open_download(place: Path, scratch: Path, own: list[Path], notes: list[str]) -> list[Path]:
    """The students' files and folders, inside any lone folders and zips that wrap them."""
    entries = [place]
    while len(entries) == 1 and ((only := entries[0]).is_dir() or _is_zip(only)):
        if only != place and (MOODLE.fullmatch(only.name) or _canvas_uploads(entries)):
            break  # a class of one
        folder = only if only.is_dir() else unpack([only], Path(mkdtemp(dir=scratch)))
        entries = [path for path in sorted(folder.iterdir()) if path.resolve() not in own]
        notes += [f"Not graded: {path.name}" for path in entries if LITTER.fullmatch(path.name)]
        entries = [path for path in entries if not LITTER.fullmatch(path.name)]
    return entries


def _canvas_uploads(entries: list[Path]) -> dict[Path, re.Match[str]]:
    """Canvas's files, oldest first. hw_3_2_ann.py and lab_1_2031_bo.py only look like them."""
    found = {path: m for path in entries if path.is_file() and (m := CANVAS.fullmatch(path.name))}
    ids = {match.group("id", "upload") for match in found.values()}
    is_one_students = len({user for user, _ in ids}) == 1
    if len(ids) < len(found) or (is_one_students and len(found) > MAX_FILES_ALONE):
        return {}
    return dict(sorted(found.items(), key=lambda item: int(item[1]["upload"] or 0)))


def _add_upload(files: dict[Path, Path], name: Path, source: Path) -> None:
    """Canvas calls a second helper.py helper-1.py, though the student's code imports `helper`."""
    first_name = name.with_stem(re.sub(r"(?<=.)(-\d+)+$", "", name.stem))
    # But part-2.py does not replace part-1.py, and data-10.csv may be a true name.
    is_taken = first_name in files and not files[first_name].name.endswith(first_name.name)
    if not is_taken:
        files[first_name] = source
    if is_taken or not is_code(name):
        files[name] = source


def _submitters(metadata: Path) -> dict[str, list[tuple[str, ...]]]:
    """The name, ID and e-mail of each submission's authors, from Gradescope's list."""
    import yaml

    try:  # this loader makes nothing but text, so an ID keeps its zeros
        submissions = yaml.load(metadata.read_bytes(), yaml.CBaseLoader)
        return {
            folder: [
                tuple(filter(None, map(person.get, [":name", ":sid", ":email"])))
                for person in submission[":submitters"]
            ]
            for folder, submission in submissions.items()
        }
    except (yaml.YAMLError, AttributeError, LookupError, TypeError) as error:
        raise ValueError(f"{GRADESCOPE} is not as Gradescope writes it: {error!r}") from error
