"""Text from LaTeX, Python or a printed page → the grammar's own signs. Nothing here depends on what a name means."""

import re
import unicodedata
from collections.abc import Callable
from itertools import combinations

from lsqsym.errors import LsqError
from lsqsym.model import limits
from lsqsym.model.functions import FUNCTIONS
from lsqsym.model.syntax import DIGITS

GREEK = (
    "alpha|beta|gamma|delta|epsilon|zeta|eta|theta|kappa|lambda|mu|nu|xi|pi|rho|sigma|tau|phi|chi|psi|omega"
    "|Gamma|Delta|Theta|Lambda|Sigma|Phi|Psi|Omega"
)
_STYLES = "widehat|hat|mathrm|mathit|mathbf|boldsymbol|text|operatorname"
_GROUP = r"\{([^{}]*)\}"
_INNERMOST = re.compile(rf"\\frac{_GROUP}{_GROUP}|(?<!\}})(?<!\\frac){_GROUP}")


def _greek(found: re.Match[str]) -> str:
    name = found[1].replace("lambda", "lamda").replace("Lambda", "Lamda")  # Unicode's spelling.
    return " " + unicodedata.lookup(f"GREEK {'CAPITAL' if name[0].isupper() else 'SMALL'} LETTER {name.upper()}")


# In this order.
_RULES: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"\$|\\[][(),;:! ]|\\(?:left|right|[bB]igg?[lr]?|q?quad|displaystyle)(?![a-z])": " ",
    rf"\\(?:var)?({GREEK})(?![a-z])": _greek,
    rf"(?<=_)\{{?\\(?:{_STYLES})\s*{_GROUP}\}}?": r"{\1}",
    rf"\\(?:{_STYLES})(?![a-z])\s*(?:{_GROUP})?": r" \1",
    r"\s*_\s*\{([\w\s,]+)\}": lambda found: "_" + re.sub(r"[\s,]", "", found[1]) + " ",
    r"(?<=\w)\s+_(?=\w)": "_",
    r"\\cdot|\\times": "*",
    r"\\approx|≈": "=",
    r"\\[dt]?frac\s*": r"\\frac",
    r"\\frac(\d)(\d)": r"\\frac{\1}{\2}",
    r"\}\s+\{": "}{",
    r"\\[lr]?vert": "|",
    rf"\\(?=(?:{'|'.join(FUNCTIONS)})(?![a-z]))": " ",
    r"\b(?:np|numpy|math|sp|sympy)\.(?=\w+\s*\(|pi\b|e\b)": "",
    r"log(?:_(10|2)\b|(₁₀|₂)) ?": lambda found: "log" + (found[1] or found[2]).translate(DIGITS),
    r"([₀-₉]*)ᵢ([₀-₉]*)": lambda found: (found[1] + found[2]).translate(DIGITS) + "_i ",
    r"[⁻⁰¹²³⁴-⁹]*[ᵃᵇᶜʲᵏᵐⁿᵖᵗˣ]+": lambda found: f"^({unicodedata.normalize('NFKC', found[0])})",
    r"(?<=[\w`])\[\s*([^\W\d][\w.]*|`_`)\s*\]": r"*level_of(\1) ",
    r"(spline\s*\([^][]*,\s*)\[([^][]*,[^][]*)\]": r"\1\2",
    r"√": " sqrt ",
    r"[¼½¾⅓⅔]": lambda found: f" ({unicodedata.normalize('NFKC', found[0]).replace('⁄', '/')}) ",
    r"Δ (?=\w)": "Δ",
    r"\b(sin|cos|tan)\s+(\d+[^\W\d]*(?:\s+[^\W\d]\b)*)": r"\1(\2)",
    r"[.,;]\s*$": "",
    r"^([^=\[]*)=\s*([\d.]+)\s*$": r"\2 = \1",
    r"^\s*\wi\s*=.*\b[eεu]i\s*$": lambda found: re.sub(r"(?<![pP_])(?<=\w)i\b", "_i", found[0]),
    r"\|([^|]+)\|": r" abs(\1)",
}


def plain(text: str) -> str:
    """Names in backticks stay as they are."""
    names = iter(re.findall(r"`[^`]+`", text))
    text = re.sub(r"`[^`]+`", "`_`", text)
    formula = "~" in text.partition("=")[0]
    if formula:
        text = _from_r(text)
    for pattern, replacement in _RULES.items():
        text = re.sub(pattern, replacement, text)
    for _ in range(limits.NESTING):
        if "{" not in text:
            break
        text = _INNERMOST.sub(_ungrouped, text)
    text = re.sub("`_`", lambda _: next(names, "`…`"), text)
    if formula:
        raise LsqError(f"This is a formula of R. Write: {text}")
    return text


def _ungrouped(found: re.Match[str]) -> str:
    above, below, inner = found.groups()
    if inner is None:
        return f" (({above})/({below}))"
    called = found.string[found.start() - 1 : found.start()].isalpha()
    return f" {inner.strip()} " if inner.strip().isidentifier() and not called else f"({inner})"


def _from_r(text: str) -> str:
    """y ~ x*z + I(x^2) - 1 has the terms x, z, x*z and x^2."""
    left, _, right = text.partition("~")
    if re.search(
        r"\b(?!I\()\w+\([^()]*[A-Za-z][^()]*[-+*/][^()]*[A-Za-z]|\^[A-Za-z(]|/", re.sub(r"I\(.*?\)", "", right)
    ):
        return f"{left.strip()} = {right.strip()}"  # For nls, which names its unknowns.
    right = "first + second + …" if right.strip() == "." else right
    right, removed = re.subn(r"-\s*1\s*$|\+\s*0\s*$|^\s*(?:0|-\s*1)\s*\+", "", right)
    terms = [] if removed else ["1"]
    for term in _outside_brackets(right, "+"):
        crossed = _outside_brackets(term, "*")[:4]
        for factors in (each for count in range(len(crossed)) for each in combinations(crossed, count + 1)):
            terms.append("*".join(factors).replace(":", "*"))
    terms = [re.sub(r"^I\((.*)\)$|,\s*raw\s*=\s*\w+", r"\1", term) for term in dict.fromkeys(terms)]
    return f"{left.strip()} = [{', '.join(terms)}]"


def _outside_brackets(text: str, mark: str) -> list[str]:
    parts: list[str] = []
    for piece in text.split(mark):
        if parts and parts[-1].count("(") > parts[-1].count(")"):
            parts[-1] += mark + piece
        else:
            parts.append(piece)
    return [part.strip() for part in parts]
