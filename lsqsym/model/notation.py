"""Text from LaTeX, Python or a printed page → the grammar's own signs. Nothing here depends on what a name means."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

from lsqsym.errors import offering
from lsqsym.model import limits
from lsqsym.model.functions import FUNCTIONS
from lsqsym.model.syntax import DIGITS

GREEK = (
    "alpha|beta|gamma|delta|epsilon|zeta|eta|theta|kappa|lambda|mu|nu|xi|pi|rho|sigma|tau|phi|chi|psi|omega"
    "|Gamma|Delta|Theta|Lambda|Sigma|Phi|Psi|Omega"
)
_STYLES = "widehat|hat|mathrm|mathit|mathbf|boldsymbol|text|operatorname"
_GROUP = r"\{([^{}]*)\}"
_SHIFTED = r"[\w\s,]+[-+−][-+−\w\s,]*"
_LIBRARY = r"\b(?:(?:np|numpy|[mM]ath|sp|sympy|scipy\.special|special)\.|std::)"
_STATEMENT = re.compile(r"(?<![<>=!])=|≈|\\approx")
_DECIMAL = r"[\d.]+(?:[eE][-+]?\d+)?"
_WITH_ERROR_BAR = re.compile(rf"(?P<equation>[^=]*=\s*[-−]?{_DECIMAL})\s*(?:±|\+/?-|\\pm)\s*(?P<bar>{_DECIMAL})")
_INNERMOST = re.compile(rf"\\frac{_GROUP}{_GROUP}|(?<!\}})(?<!\\frac){_GROUP}")


def _greek(found: re.Match[str]) -> str:
    name = found[1].replace("lambda", "lamda").replace("Lambda", "Lamda")  # Unicode's spelling.
    return " " + unicodedata.lookup(f"GREEK {'CAPITAL' if name[0].isupper() else 'SMALL'} LETTER {name.upper()}")


def _subscript(found: re.Match[str]) -> str:
    """x₁ᵢ is x1_i, and yₜ₋₁ is y_{t-1}."""
    text = unicodedata.normalize("NFKC", found[0])
    return f"_{{{text}}}" if re.search("[-+−]", text) else re.sub(r"(\d*)(\D+)(\d*)", r"\1\3_\2 ", text)


def _shifted(found: re.Match[str]) -> str:
    """The grammar's spelling of y_{t-1} is y_(t-1)."""
    return f"_({''.join(found[1].replace('−', '-').split())}) "


def _with_index_in_brackets(found: re.Match[str]) -> str:
    """In y(t) = a*y(t-1) + b*u(t), the second y shows that t in brackets is an index."""
    return re.sub(rf"(?<![a-z]{{2}})(?<=\w)\(({found[2]}(?:\s*[-−]\s*\d+)?)\)", r"_{\1}", found[0])


def _with_joined_index(found: re.Match[str]) -> str:
    """In Yi = a + bXi + ei, the first name and the last show that each last i is an index. That of pi is not."""
    return re.sub(rf"(?<=\w)(?<!_)(?!(?<=[pP])i){found[1]}\b(?!\s*\()", f"_{found[1]}", found[0])


# In this order.
_RULES: dict[str, str | Callable[[re.Match[str]], str]] = {
    r"&(?=\s*=)|\\(?:begin|end)\{(?:aligned|align\*?|cases)\}": " ",
    r"\$|\\[][(),;:! ]|\\(?:left|right|[bB]igg?[lr]?|q?quad|displaystyle)(?![a-z])": " ",
    rf"\\(?:var)?({GREEK})(?![a-z])": _greek,
    r"\\(?:wide)?hat(?:\s*\{\s*(\w)(\w*)\s*\}|\s+(\w))": " \\1\\3\u0302\\2",
    r"\\(?:bar|overline)(?:\s*\{\s*(\w)(_\w+)?\s*\}|\s+(\w))": " \\1\\3\u0304\\2",
    r"\\(?:bar|overline)\s*(?=\{)": " mean",
    rf"(?<=_)\{{?\\(?:{_STYLES})\s*{_GROUP}\}}?": r"{\1}",
    rf"\\(?:{_STYLES})(?![a-z])\s*(?:{_GROUP})?": r" \1",
    r"[₀-₉]*[ᵢⱼₖₙₜ]+(?:[₊₋][₀-₉]+)?[₀-₉]*": _subscript,
    r"^\s*\w+\[([ijknt])\]\s*=.*": lambda found: found[0].replace(f"[{found[1]}]", f"_{found[1]}"),
    r"^\s*(\w+)\(([knt])\)\s*=.*\b\1\(\2\s*[-−]\s*\d+\).*": _with_index_in_brackets,
    rf"(?<=\w)\s*(?:_\s*[{{(]|\[(?=\s*[a-z]\s*[-+−]))({_SHIFTED})[]}})]": _shifted,
    r"(_[ijkt])(?=[xyzXYZ]_)": r"\1 ",
    r"\s*_\s*\{([\w\s,]+)\}": lambda found: "_" + re.sub(r"[\s,]", "", found[1]) + " ",
    r"(?<=[\w\u0302\u0304])\s+_(?=\w)": "_",
    r"\\cdot|\\times": "*",
    r"\\approx|≈": "=",
    r"\\[dt]?frac\s*": r"\\frac",
    r"\\frac(\d)(\d)": r"\\frac{\1}{\2}",
    r"\}\s+\{": "}{",
    r"\\[lr]?vert": "|",
    rf"\\(?=(?:{'|'.join(FUNCTIONS)})(?![a-z]))": " ",
    rf"{_LIBRARY}[eE]\b": "exp(1)",
    rf"{_LIBRARY}(?:pi|PI)\b": "pi",
    rf"{_LIBRARY}(?=\w+\s*\()": "",
    r"\b(?:ifelse|if_else|if|IF|iif)(?=\s*\()": "where",
    r"log(?:_(10|2)\b|(₁₀|₂)) ?": lambda found: "log" + (found[1] or found[2]).translate(DIGITS),
    r"[⁻⁰¹²³⁴-⁹]*[ᵃᵇᶜʲᵏᵐⁿᵖᵗˣ]+": lambda found: f"^({unicodedata.normalize('NFKC', found[0])})",
    r"(?<=[\w`])\[\s*([^\W\d][\w.]*|`_`)\s*\]": r"[\1]",
    r"√": " sqrt ",
    r"[¼½¾⅓⅔]": lambda found: f" ({unicodedata.normalize('NFKC', found[0]).replace('⁄', '/')}) ",
    r"Δ (?=\w)": "Δ",
    r"\b(sin|cos|tan)\s+(\d+[^\W\d]*(?:\s+[^\W\d]\b)*)": r"\1(\2)",
    r"[.,;]\s*$": "",
    r"^\s*\w([it])\s*=.*\b[eεu]\1\s*$": _with_joined_index,
    r"\|([^|]+)\|": r" abs(\1)",
}


def plain_equations(text: str) -> str:
    """With a ; between them. They were parted by that, a comma or a line end, but one may take several lines."""
    equations = [""]
    for piece in _pieces(re.sub(r"\\\\(?![a-zA-Z])", "\n", text)):  # LaTeX's own line end.
        if _has_equals(piece) and _has_equals(equations[-1]):
            equations.append("")
        equations[-1] += piece
    _refuse_error_bars(equations)
    return "; ".join(plain(each.rstrip()).strip() for each in equations)


def _refuse_error_bars(equations: Sequence[str]) -> None:
    """In w = 4 +- 0.1, nothing is to be subtracted."""
    found = [_WITH_ERROR_BAR.fullmatch(each.strip(" \n;,")) for each in equations]
    if any(found):
        bars = ",".join(each["bar"] if each else "…" for each in found)
        bare = (each["equation"] if each else text.strip(" \n;,") for each, text in zip(found, equations, strict=True))
        raise offering(f"Give the error bars apart from the equations, as --sigma {bars}.", "; ".join(bare))


def _pieces(text: str) -> Iterator[str]:
    """Each ends with a mark that can part equations, outside any bracket."""
    piece = ""
    depth = 0
    for mark in re.findall(r"`[^`]*`|\\.|.", text, re.DOTALL):
        piece += mark
        depth += (mark in ("(", "[", "{")) - (mark in (")", "]", "}"))
        if depth <= 0 and mark in (";", ",", "\n"):
            yield piece
            piece = ""
    yield piece


def _has_equals(text: str) -> bool:
    return bool(_STATEMENT.search(re.sub(r"`[^`]*`|==", "", text)))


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
        raise offering("This is a formula of R. If it names its own unknowns, as for nls, put = for the ~.", text)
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
