"""Slides hold all of a lesson, a step to a frame, and pdflatex finds that every frame fits."""

import re
import shutil
import subprocess

import pytest
from conftest import ROOT

import lsqsym
from lsqsym.lesson.document import Document, Equations, Section, Table, equations, prose
from lsqsym.lesson.maths import Name, Number, equal
from lsqsym.render import render, slides
from lsqsym.render.slide_sizes import SLIDE

needs_beamer = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is absent")
DATA = str(ROOT / "examples/quadratic.csv")
AWKWARD = r"50%_\x$ #1 & {"
LESSONS = {
    "line": ("y = a + b*x", None, {"route": "all"}),
    "quadratic": ("y = a0 + a1*x + a2*x^2", DATA, {}),
    "cubic": ("y = [poly(x, 3)]", DATA, {"route": "all"}),
    "category": ("y = a + c[g] + b*x", None, {"levels": {"g": ["ash", "elm", AWKWARD]}}),
    "many levels": ("y = a + c[g]", None, {"levels": {"g": [f"site {k}" for k in range(14)]}}),
    "curved": ("y = a*(1 - exp(-b*x))", "(0.25,0.28), (0.75,0.57), (1.25,0.68), (1.75,0.74), (2.25,0.79)", {}),
    "system": ("u = a + p*x + q*y; v = b - q*x + p*y", str(ROOT / "examples/survey.csv"), {}),
}


def explained(name):
    model, data, options = LESSONS[name]
    return lsqsym.explain(model, data, **options)


def compiled_pages(source, folder):
    (folder / "slides.tex").write_text(source, "utf-8")
    subprocess.run(["pdflatex", "-halt-on-error", "-interaction=batchmode", "slides.tex"], cwd=folder, check=True)
    log = (folder / "slides.log").read_text("latin-1")
    assert "Overfull" not in log
    return int(re.search(r"\((\d+) pages?", log)[1])


def steps_of(document):
    return [step for part in document.blocks for step in part.blocks]


def wholes(blocks):
    """What must never be cut: each formula, and every other block."""
    return [whole for block in blocks for whole in (block.lines if isinstance(block, Equations) else [block])]


@needs_beamer
@pytest.mark.parametrize("name", LESSONS)
def test_each_frame_is_one_page_that_holds_it(name, tmp_path):
    lesson = explained(name)
    assert compiled_pages(lesson.render("beamer"), tmp_path) == 1 + len(slides.frames(lesson.document))


@pytest.mark.parametrize("name", LESSONS)
def test_nothing_is_lost_or_cut(name):
    document = explained(name).document
    shown = [block for frame in slides.frames(document) for column in frame.columns for block in column]
    assert wholes(shown) == wholes(block for step in steps_of(document) for block in SLIDE.blocks(step.blocks))


def test_a_line_has_one_frame_for_each_step():
    document = lsqsym.explain("y = a + b*x", DATA).document
    assert [frame.title for frame in slides.frames(document)] == [step.title for step in steps_of(document)]


@pytest.mark.parametrize("degree", [2, 3, 6])
def test_the_normal_matrix_is_whole_and_on_one_line(degree):
    lines = lsqsym.explain(f"y = [poly(x, {degree})]").render("beamer").splitlines()
    system = next(line for line in lines if r"\begin{bmatrix} n &" in line)
    assert system.count(r"\begin{bmatrix}") == 3
    assert rf"\sum x_{{i}}^{{{2 * degree}}} \end{{bmatrix}}" in system


@needs_beamer
def test_a_long_step_is_parted_between_passages_and_a_large_table_is_shrunk(tmp_path):
    lines = [equal(Name("x"), Number(str(k))) for k in range(6)]
    passages = [block for k in range(20) for block in (prose(f"Case {k}:"), equations(*lines))]
    table = Table(("heading",) * 30, (("1234.5",) * 30,) * 60)
    document = Document(AWKWARD, (Section((AWKWARD * 12,), tuple(passages)), Section(("Table",), (table,))))
    *parted, last = slides.frames(document)
    assert parted[0].title[-1] == f" (1 of {len(parted)})"
    assert all(column[0] in passages[::2] for frame in parted for column in frame.columns)
    assert last.columns == [[table]]
    assert compiled_pages(render(document, "beamer"), tmp_path) == len(parted) + 2


@needs_beamer
@pytest.mark.parametrize(("theme", "size"), [("Madrid", 11), ("Warsaw", 14), ("Berkeley", 12), ("Boadilla", 17)])
def test_two_fragments_go_in_a_deck_of_ones_own(theme, size, tmp_path):
    frames = [lsqsym.explain("y = a + b*x", steps=step).render("beamer", fragment=True) for step in "12"]
    preamble = (
        rf"\documentclass[{size}pt]{{beamer}}\usetheme{{{theme}}}" + frames[0].splitlines()[0].partition("Needs")[2]
    )
    assert compiled_pages("\n".join([preamble, r"\begin{document}", *frames, r"\end{document}"]), tmp_path) == 2


@needs_beamer
def test_a_class_set_has_a_frame_for_each_sheet(tmp_path):
    assert compiled_pages(lsqsym.exercise("y = a + b*x", count=3).sheet.render("beamer"), tmp_path) == 3
