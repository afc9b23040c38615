"""The stored notebooks keep the rules in docs/authors.md, and nbval can fail."""

import re
import subprocess
import sys

import nbformat
import pytest

from lossnotes.book._questions import QUIZ_MIME
from lossnotes.book._slider import SLIDER_MIME
from tools.notebooks import EVAL, ROOT, all_notebooks, tags

NOTEBOOKS = all_notebooks()
CHAPTERS = [path for path in NOTEBOOKS if path.stem[:2].isdigit()]
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
every_chapter = pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)


def cells(path, kind=None):
    return [cell for cell in nbformat.read(path, 4).cells if kind in (None, cell.cell_type)]


def prose(path):
    return "\n\n".join(cell.source for cell in cells(path, "markdown"))


def shown(cell, mime):
    return [out.data[mime] for out in cell.get("outputs", []) if mime in out.get("data", {})]


def test_every_chapter_is_present_and_listed():
    listed = re.findall(r"file: (\S+/\d\d-\S+)", (ROOT / "_toc.yml").read_text(encoding="utf-8"))
    assert [path.relative_to(ROOT).with_suffix("").as_posix() for path in CHAPTERS] == listed
    assert [int(path.stem[:2]) for path in CHAPTERS] == list(range(1, 18))


def test_the_book_has_fourteen_sliders():
    assert sum(len(shown(cell, SLIDER_MIME)) for path in CHAPTERS for cell in cells(path)) >= 14


@every_notebook
def test_every_cell_ran_in_order_and_cleanly(path):
    code = cells(path, "code")
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    for cell in code:
        assert "execution" not in cell.metadata
        for output in cell.outputs:
            assert output.output_type != "error" and output.get("name") != "stderr", output


@every_notebook
def test_only_timings_escape_comparison(path):
    for cell in cells(path, "code"):
        assert not re.search("nbval|pytest_validate", cell.source, re.IGNORECASE)
        assert not [tag for tag in tags(cell) if re.match("nbval|raises-|skip-", tag)]
        for output in cell.outputs:
            for line in re.findall(r"(?m)^Timing:.*$", output.get("text", "")):
                assert re.search(r"\d ?([mnµ]?s\b|×)", line), f"Not a timing: {line}"


@every_notebook
def test_computed_numbers_are_stored_for_jupyterlab(path):
    for cell in cells(path, "markdown"):
        stored = [entry["expression"] for entry in cell.metadata.get("user_expressions", [])]
        assert stored == EVAL.findall(cell.source)


@every_notebook
def test_every_plot_has_a_caption_and_alt_text(path):
    content = cells(path)
    for cell, after in zip(content, [*content[1:], {"source": ""}], strict=True):
        if shown(cell, "image/png") and not shown(cell, SLIDER_MIME):
            assert len(shown(cell, "image/png")) == 1, cell.source
            caption = r"\*\*Figure\.\*\*\s+\S.+?\n\s*<!--\s*alt:\s*\S.+?-->"
            assert re.match(caption, after["source"], re.DOTALL), cell.source


@every_chapter
def test_chapter_starts_with_its_label(path):
    assert re.match(rf"\(ch-{path.stem[3:]}\)=\s+# ", prose(path))


@every_chapter
def test_chapter_has_five_exercises_with_folded_solutions(path):
    text = prose(path)
    exercises = re.findall(r"\{exercise\}.*\n:label: (\S+)", text)
    assert len(exercises) == text.count("{exercise}") >= 5
    folded = re.findall(r"\{solution\} (\S+)\n:class: dropdown", text)
    assert len(folded) == text.count("{solution")
    assert set(folded) == set(exercises)


@every_chapter
def test_coding_exercises_run_starter_solution_check(path):
    roles = {"starter", "solution", "self-check"}
    order = "".join(f"{role} " for cell in cells(path, "code") for role in tags(cell) & roles)
    # A solution cell on its own checks the answer to an exercise on paper.
    assert re.fullmatch(r"(solution |starter (solution )+(self-check )+)+", order), order
    assert "starter" in order


@every_chapter
def test_chapter_has_a_quiz_whose_source_is_hidden(path):
    quizzes = [cell for cell in cells(path) if shown(cell, QUIZ_MIME)]
    assert sum(len(shown(cell, QUIZ_MIME)[0]["questions"]) for cell in quizzes) >= 3
    assert all("remove-input" in tags(cell) for cell in quizzes)


@every_chapter
def test_chapter_checks_its_conclusions(path):
    hidden = [cell.source for cell in cells(path, "code") if "remove-cell" in tags(cell)]
    assert any("assert" in source for source in hidden)


def test_nbval_catches_a_changed_digit_but_not_a_changed_timing(tmp_path):
    source = 'print("Timing: 1.0 s")\nprint(f"{2 / 3:.4f}")'
    stored = {
        "same": "Timing: 1.0 s\n0.6667\n",
        "slower": "Timing: 9.5 s\n0.6667\n",
        "digit": "Timing: 1.0 s\n0.6668\n",
    }
    for name, text in stored.items():
        output = nbformat.v4.new_output("stream", text=text)
        cell = nbformat.v4.new_code_cell(source, outputs=[output], execution_count=1)
        nbformat.write(nbformat.v4.new_notebook(cells=[cell]), tmp_path / f"{name}.ipynb")
    command = [sys.executable, "-m", "pytest", "-c", "pyproject.toml", "-p", "no:cacheprovider"]
    run = subprocess.run([*command, tmp_path], cwd=ROOT, capture_output=True, text=True)
    assert "1 failed, 2 passed" in run.stdout, run.stdout
    assert "0.6668" in run.stdout
