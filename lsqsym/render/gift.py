"""Numerical questions in GIFT, which Moodle imports."""

import re
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import groupby

from lsqsym.lesson import numbers
from lsqsym.lesson.document import Document
from lsqsym.lesson.sheet import Question
from lsqsym.render.markup import moodle_html

_FIGURES = 12  # Far more than any question asks for, and within what a double holds.


def gift(questions: Iterable[Question]) -> str:
    return "\n\n".join(_entries(questions)) + "\n"


def _entries(questions: Iterable[Question]) -> Iterator[str]:
    for category, own in groupby(questions, lambda question: question.category):
        yield "$CATEGORY: " + "/".join(map(_name, category))
        for question in own:
            name = _escaped(_name(question.name))
            text = _escaped(moodle_html(Document("", question.blocks)))
            yield f"::{name}::[html]{text}{{#{_number(question.value)}:{_number(question.tolerance)}}}"


def _name(text: str) -> str:
    """Moodle reads a name as HTML. A category's line has no escapes, and there a slash or a dollar sign is syntax."""
    return re.sub(r"[&<>/\\$]", lambda found: f"&#{ord(found[0])};", _one_line(text))


def _escaped(text: str) -> str:
    return re.sub(r"([\\~=#{}:])", r"\\\1", _one_line(text))


def _one_line(text: str) -> str:
    """A blank line would end the question."""
    return " ".join(text.split())


def _number(value: Fraction) -> str:
    return f"{numbers.to_figures(value, _FIGURES):f}"
