"""Mathematics in TeX: for pdflatex, or for the MathJax that GitHub runs."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from lsqsym.lesson import maths
from lsqsym.lesson.maths import Call, Chain, Fenced, Glyph, Grid, Math, Name, Number, Power, Product, Ratio, Root, Total
from lsqsym.render.layout import between, has_commas, operand, subscripts

_SYMBOLS = {
    **{letter: rf"\{name} " for letter, name in maths.GREEK.items()},
    **{"ε": r"\varepsilon ", "−": "-", "×": r"\times ", "≈": r"\approx ", "≤": r"\le ", "≥": r"\ge ", "≠": r"\ne "},
    **{"⋯": r"\cdots ", "⋮": r"\vdots ", "⋱": r"\ddots ", "…": r"\ldots ", "∂": r"\partial ", "‖": r"\Vert "},
    **{"∧": r"\wedge ", "∨": r"\vee ", "∞": r"\infty ", "√": r"\surd "},
}
_GLYPHS = _SYMBOLS | {"T": r"\mathsf{T}", "d": r"\mathrm{d}", "°": r"{}^\circ ", "|": r"\vert ", ",": r",\;\; "}
_GLYPHS |= {"[": r"\lbrack ", "]": r"\rbrack "}  # At the start of a row, [ would open an optional argument.
_IN_TEXT = {
    **{each: "\\" + each for each in "%_$#&{}"},
    **{"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "`": r"\textasciigrave{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "-": "-{}"},
    **{each: rf"\ensuremath{{{command.strip()}}}" for each, command in _SYMBOLS.items()},
}
# MathJax and KaTeX disagree about escapes inside \text, so these stand outside it.
_OUTSIDE_TEXT = {
    **{each: "\\" + each for each in "%_$#&{}"},
    **{"\\": r"\backslash ", "^": r"\hat{}", "~": r"{\sim}", "`": r"\grave{}", "|": r"\vert "},
    **{"<": r"{\lt}", ">": r"{\gt}"},
}


def escaped(text: str) -> str:
    """Any text, for pdflatex. A character that its fonts lack is shown by its code point."""
    return "".join(map(_escaped, unicodedata.normalize("NFC", text)))


def _escaped(character: str) -> str:
    if character in _IN_TEXT:
        return _IN_TEXT[character]
    if not character.isprintable():
        return " "
    if (character < "ſ" and character not in "ĦħĸĿŀŉŦŧ") or character in "–—‘’“”€‰":
        return character
    if (plain := unicodedata.normalize("NFKC", character)) != character:
        scripts = {"<sub>": r"\textsubscript", "<super>": r"\textsuperscript"}
        script = scripts.get(unicodedata.decomposition(character).partition(" ")[0], "")
        return f"{script}{{{escaped(plain)}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"


def _web_word(text: str) -> str:
    pieces = re.split(r"([%_$#&{}\\^~`|<>])", "".join(each if each.isprintable() else " " for each in text))
    written = [_OUTSIDE_TEXT.get(piece) or rf"\text{{{piece}}}" for piece in pieces if piece]
    return written[0] if len(pieces) == 1 else "{" + "".join(written) + "}"


@dataclass(frozen=True)
class TeX:
    word: Callable[[str], str]
    relations: tuple[str, str]  # Less than, and greater than.

    def __call__(self, node: Math) -> str:
        match node:
            case Name():
                return self._name(node)
            case Number(text):
                return text
            case Glyph(text):
                return _GLYPHS.get(text, text) or "{}"
            case Chain(parts):
                signs = _GLYPHS | dict(zip("<>", self.relations, strict=True))
                gaps = ((" " if place and sign != "," else "", sign, part) for place, (sign, part) in enumerate(parts))
                return "".join(gap + signs.get(sign, sign).strip(gap) + gap + self(part) for gap, sign, part in gaps)
            case Product(factors):
                return self(factors[0]) + "".join(_gap(*pair) + self(pair[1]) for pair in pairwise(factors))
            case Power(base, exponent):
                return f"{self(base)}^{{{self(exponent)}}}"
            case Ratio(top, bottom):
                return rf"\frac{{{self(top)}}}{{{self(bottom)}}}"
            case Fenced(inner, fence):
                left, right = (_GLYPHS.get(side, side) for side in fence)
                inside = self(inner)
                if _is_tall(inside):
                    return rf"\left{left}{inside}\right{right}"
                return rf"\Bigl{left}{inside}\Bigr{right}" if r"\sum" in inside else f"{left}{inside}{right}"
            case Root(inner):
                return rf"\sqrt{{{self(inner)}}}"
            case Call(function, argument):
                return self(function) + self(Fenced(argument))
            case Total(_, limits, over):
                bounds = "".join(f"{mark}{{{self(limit)}}}" for mark, limit in zip("_^", limits, strict=False))
                return rf"\{'int' if over else 'sum'}{bounds} {self(operand(node))}"
            case Grid(rows, fence):
                kind = "bmatrix" if fence == "[]" else "vmatrix"
                lines = [" & ".join(map(self, row)) for row in rows]
                body = f" {row_end(*lines)} ".join(lines)
                return rf"\begin{{{kind}}} {body} \end{{{kind}}}"
        raise TypeError(node)

    def _name(self, name: Name) -> str:
        text = self.word(name.text) if name.style == "word" else _SYMBOLS.get(name.text, name.text)
        if name.style == "bold":
            text = rf"\mathbf{{{text}}}" if name.text.isascii() else rf"\boldsymbol{{{text.strip()}}}"
        if name.accent:
            wide = {"hat": "widehat", "bar": "overline", "tilde": "widetilde"}[name.accent]
            text = rf"\{wide if name.style == 'word' else name.accent}{{{text}}}"
        sub = ("," if has_commas(name) else "").join(map(self, subscripts(name)))
        return f"{text}_{{{sub}}}" if sub else text


def row_end(*cells: str) -> str:
    """Rows of fractions or integrals would touch at the usual distance."""
    return r"\\[1ex]" if any(map(_is_tall, cells)) else r"\\"


def _is_tall(tex: str) -> bool:
    return r"\frac" in tex or r"\int" in tex


def _gap(left: Math, right: Math) -> str:
    return {"dot": r" \cdot ", "space": r"\,"}.get(between(left, right, Call), " ")


PRINT = TeX(lambda text: rf"\text{{{escaped(text)}}}", ("<", ">"))
WEB = TeX(_web_word, (r"\lt ", r"\gt "))
