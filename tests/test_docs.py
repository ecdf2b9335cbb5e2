"""Each page's Python examples run, in order, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_and_links(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text("utf-8")
    for target in re.findall(r"\]\((?!http|#)([^)#]+)[^)]*\)", re.sub(r"(?s)```.*?```", "", text)):
        assert (page.parent / target).exists(), target
    script = tmp_path / "examples.py"
    script.write_text("\n".join(re.findall(r"(?s)```python\n(.*?)```", text)), "utf-8")
    exec(compile(script.read_text("utf-8"), script, "exec"), {"__name__": "examples"})
