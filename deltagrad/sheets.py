"""Question sheets and their answer key, as printable HTML and as LaTeX."""

from pathlib import Path

from autograd.document import latex_file
from deltagrad.exercises import Problem

STYLE = """
body { font: 10.5pt/1.3 Arial, sans-serif; max-width: 17cm; margin: 1cm auto; }
section + section { break-before: page; margin-top: 1.5cm; }
svg { display: block; width: 100%; height: auto; max-height: 9cm; margin: 0.5cm auto; }
h3 { margin: 0.7em 0 0.2em; break-after: avoid; }
.equation { margin: 0.1em 0 0.1em 3em; text-indent: -2em; }
@media print { body, section + section { margin-top: 0; } }
"""
NAME_LINE = "Name: " + "_" * 40


def write_sheets(problems: dict[int, Problem], folder: Path) -> None:
    """`problems` is by seed. Only the key shows the seeds, since a seed gives the answers."""
    questions, answers = folder / "questions", folder / "answers"
    questions.mkdir(parents=True)
    answers.mkdir()
    html: dict[Path, list[str]] = {questions: [], answers: []}
    latex: dict[Path, list[str]] = {questions: [], answers: []}
    for n, (seed, problem) in enumerate(problems.items(), 1):
        diagram, title = problem.diagram(), f"Backpropagation, sheet {n}"
        diagram.save(questions / f"sheet{n}.pdf")
        html[questions].append(
            f"<h2>{title}</h2>\n<p>{NAME_LINE}</p>\n{diagram.svg()}\n{problem.question.html()}"
        )
        latex[questions].append(
            f"\\section*{{{title}}}\nName: \\rule{{8cm}}{{0.4pt}}\n\\begin{{center}}\n"
            f"\\includegraphics[width=0.9\\linewidth,height=9cm,keepaspectratio]{{sheet{n}.pdf}}\n"
            f"\\end{{center}}\n{problem.question.latex()}"
        )
        title = f"Answers to sheet {n} (seed {seed})"
        html[answers].append(f"<h2>{title}</h2>\n{problem.solution.html()}")
        latex[answers].append(f"\\section*{{{title}}}\n{problem.solution.latex()}")
    for place in (questions, answers):
        page = (
            f'<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
            f"<title>Backpropagation: {place.name}</title>\n<style>{STYLE}</style>\n"
        ) + "\n".join(f"<section>\n{sheet}\n</section>" for sheet in html[place])
        (place / f"{place.name}.html").write_text(page + "\n</html>\n", "utf-8")
        document = latex_file("\n\\newpage\n".join(latex[place]))
        (place / f"{place.name}.tex").write_text(document, "utf-8")
