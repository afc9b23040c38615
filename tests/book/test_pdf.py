"""The PDF has the whole book, and its build says what is missing."""

import re
import shutil
import subprocess

import nbformat
import pytest

from tests.conftest import optional
from tools import pdf
from tools.course.pages import chapters
from tools.notebooks import ROOT

BOOK = ROOT / "_build/lossnotes.pdf"


def test_missing_tex_packages_are_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SystemExit, match=r"apt-get install latexmk texlive-xetex .*dejavu"):
        pdf.main(tmp_path)


def test_lost_characters_and_text_beyond_the_paper_are_faults():
    lost = [
        "Missing character: There is no ☃ in font Pagella!",
        r"Overfull \hbox (91.2pt too wide) in paragraph at lines 1--2",
    ]
    assert pdf.faults("\n".join([*lost, r"Overfull \hbox (1.2pt too wide) at line 3"])) == lost


def test_the_pdf_has_every_chapter_solution_and_figure():
    optional(BOOK.exists(), "The PDF is not built: run make pdf")
    optional(shutil.which("pdftotext"), "No pdftotext on PATH")
    text = subprocess.check_output(["pdftotext", BOOK, "-"], encoding="utf-8")
    figures = 0
    for name in chapters(ROOT):
        number = int(name.split("/")[-1][:2])
        cells = nbformat.read(ROOT / f"{name}.ipynb", 4).cells
        exercises = sum(cell.source.count("{exercise}") for cell in cells)
        assert f"\fChapter {number}\n" in text
        assert len(set(re.findall(rf"Solution to Exercise {number}\.\d+", text))) == exercises
        figures += sum(
            "image/png" in o.get("data", {}) for c in cells for o in c.get("outputs", [])
        )
    images = subprocess.check_output(["pdfimages", "-list", BOOK], encoding="utf-8")
    assert len(re.findall(r"\d image ", images)) >= figures
    assert not re.findall(r"\{(?:eval|stored|cite|prf)|:::", text)
