"""lsqsym's messages and notes in the page's terms. They are written for the command, whose options the page lacks."""

import re

# What the page has under another name.
_RENAMED = {
    r"`?lsqsym derive( MODEL DATA)?`?": "the Lesson tab",
    r"--properties": "“Properties”",
    r"a --route": "a route",
    r"--route (?=[a-z])": "the route ",
    r"--target numpy": "the target NumPy",
    r"--target numba": "the target Numba",
    r" Try another range or start\.": "",
    r"Give it a range, or fit": "Fit",
    r"Use lsqsym fit, or leave": "For that, leave",
    r"The file has": "The table has",
    r"named by --skip": "you chose",
    r"\btable\.csv\b": "your text",
}
_OPTION = re.compile(r"(?<![^\s(])--[a-z][a-z-]+")
_SENTENCE_END = re.compile(r"(?<=[.?])\s+")
_BEFORE_ADVICE = re.compile(r": |, (?:or|and|so) ")

_ROLES = "a name is data if a column has that name, and is fitted if none has. Rename the one or the other"
_FIXING = "you can fix an unknown by writing its value in the model"
_ASK_AGAIN = "press “Ask again” under the table: an answer of yours no longer applies"
# What to do on the page, by the first of these that a refusal holds. Advice to use any other option is only left out.
_INSTEAD = {
    "has no column": "rename a column or add one, or change the name in the model",
    "--const": _FIXING,
    "is to be fitted, say so": _ROLES,
    "keep it whole with": _ROLES,
    "a parameter, or the column": _ROLES,
    "Name all the data": _ROLES,
    "--where": "delete the rows that are not to be fitted",
    "--by": "fit each level with a table of its own",
    "--subject-to": _FIXING,
    "--search": _FIXING,
    "--date-order": _ASK_AGAIN,
    "--time-origin": _ASK_AGAIN,
    "--clock": _ASK_AGAIN,
}


def note(text: str) -> str:
    """Without its advice to use an option."""
    first, *others = _renamed(text).split("\n")  # Later lines repeat the user's own model.
    sentences = filter(None, map(_up_to_option, _SENTENCE_END.split(first)))
    return "\n".join([" ".join(sentences), *others])


def refusal(text: str) -> str:
    """With what the page offers in place of that advice."""
    cause = note(text) or "That needs the installed lsqsym."
    instead = next((advice for cue, advice in _INSTEAD.items() if cue in text), None)
    return f"{cause}\nOn this page, {instead}." if instead else cause


def _renamed(text: str) -> str:
    for pattern, words in _RENAMED.items():
        text = re.sub(pattern, words, text)
    return text


def _up_to_option(sentence: str) -> str:
    """The clauses before the one that names an option, if there are any."""
    option = _OPTION.search(sentence)
    if not option:
        return sentence
    breaks = [*_BEFORE_ADVICE.finditer(sentence, 0, option.start())]
    return f"{sentence[: breaks[-1].start()]}." if breaks else ""
