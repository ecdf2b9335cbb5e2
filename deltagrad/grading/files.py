"""Check a learner's file with the grader that suits it. The command and the site both call this."""

import ast
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from types import CodeType

from deltagrad.grading.engines.grader import grade_engine
from deltagrad.grading.training.grader import MAX_BYTES, grade_training
from deltagrad.grading.training.script import FileGuard, run_file
from deltagrad.grading.verdict import Verdict
from deltagrad.runner import Failure, guarded, read_sources

ENGINES = "Value", "Tensor"


def grade_file(path: Path, arguments: Sequence[str] = ()) -> Verdict:
    """The verdict on a script or a notebook: on its `Value` or `Tensor` class, and its training."""
    training = grade_training(path, arguments)
    engine = _grade_class(path)
    if engine is None or (engine.undecided and not training.undecided):
        return training
    return engine if engine.mistakes or not training.mistakes else training


def _grade_class(path: Path) -> Verdict | None:
    names = []
    for source in read_sources(path):
        with suppress(SyntaxError):
            body = ast.parse(source.text).body
            names += [n.name for n in body if isinstance(n, ast.ClassDef) and n.name in ENGINES]
    if not names:
        return None
    folder = path.resolve().parent
    try:
        with FileGuard(folder):
            module = guarded(run_file, path, (), folder, _definitions, max_bytes=MAX_BYTES)
    except Failure:
        return None  # the check of its training has met the same, and says so
    engine = getattr(module, names[-1], None)
    return grade_engine(engine) if engine else None


def _definitions(text: str, file: str) -> CodeType:
    """Compile only a module's imports, definitions, and assignments that call none of its code."""
    tree = ast.parse(text, file)
    own = {s.name for s in tree.body if isinstance(s, ast.FunctionDef | ast.ClassDef)}
    kept: list[ast.stmt] = []
    for statement in tree.body:
        if isinstance(statement, ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef):
            kept.append(statement)
        elif isinstance(statement, ast.Assign | ast.AnnAssign | ast.Try):
            calls = {ast.unparse(n.func) for n in ast.walk(statement) if isinstance(n, ast.Call)}
            is_method = isinstance(getattr(statement, "value", None), ast.Lambda)
            if is_method or own.isdisjoint(calls):
                # It may need a value that was left out, and is then left out too.
                handler = ast.ExceptHandler(ast.Name("Exception", ast.Load()), None, [ast.Pass()])
                kept.append(ast.copy_location(ast.Try([statement], [handler], [], []), statement))
    tree.body = kept
    return compile(ast.fix_missing_locations(tree), file, "exec", dont_inherit=True)
