"""Mathematics in characters: Unicode, or ASCII for a console that has nothing more."""

import unicodedata
from dataclasses import dataclass, replace
from itertools import pairwise

from rich.cells import cell_len

from lsqsym.lesson import maths
from lsqsym.lesson.maths import Call, Chain, Fenced, Glyph, Grid, Math, Name, Number, Power, Product, Ratio, Root, Total
from lsqsym.naming import USUAL_VARIABLES
from lsqsym.render.layout import between, is_label, operand

_SUB = dict(zip("0123456789+−=,ijkmnpt", "₀₁₂₃₄₅₆₇₈₉₊₋₌,ᵢⱼₖₘₙₚₜ", strict=True))
_SUPER = dict(zip("0123456789+−ijkmnT", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁱʲᵏᵐⁿᵀ", strict=True))
_ACCENTS = {"": "", "hat": "\u0302", "bar": "\u0304", "tilde": "\u0303"}
_FENCES = {"[]": ("[]", "⎡⎤", "⎢⎥", "⎣⎦"), "||": ("││",) * 4}
_ASCII = str.maketrans(
    {
        **maths.GREEK,
        **dict(zip("−×·∂⋮│─⎡⎢⎣⎤⎥⎦═●└┤┬", "-**d:|-[[[]]]=o+++", strict=True)),
        **{"≈": "~=", "≤": "<=", "≥": ">=", "≠": "!=", "⋯": "...", "⋱": "...", "…": "...", "‖": "||"},
        **{"°": " deg", "∧": "and", "∨": "or", "Σ": "sum", "∫": "integral", "√": "sqrt"},
        **{"²": "^2", "³": "^3", "±": "+/-", "–": "-", "∞": "inf"},
    }
)


@dataclass(frozen=True)
class Characters:
    unicode: bool = True

    def plain(self, text: str) -> str:
        """Any text, with nothing in it that a terminal would act on or could not show."""
        text = "".join(each if each.isprintable() else " " for each in text)
        return text if self.unicode else text.translate(_ASCII).encode("ascii", "backslashreplace").decode()

    def width(self, node: str | Math) -> int:
        return cell_len(self.plain(node) if isinstance(node, str) else self.display(node)[0])

    def line(self, node: str | Math) -> str:
        """On one line."""
        return self.plain(node if isinstance(node, str) else self._line(node))

    def display(self, node: Math) -> list[str]:
        """On lines of equal width, with matrices and long fractions stacked."""
        match node:
            case Grid(rows, fence):
                cells = [[self.line(cell) for cell in row] for row in rows]
                widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
                body = ["  ".join(map(_centred, row, widths)) for row in cells]
                only, top, middle, bottom = map(self.plain, _FENCES[fence])
                sides = [top, *[middle] * (len(rows) - 2), bottom] if len(rows) > 1 else [only]
                return [f"{side[0]} {row} {side[1]}" for side, row in zip(sides, body, strict=True)]
            case Ratio(top, bottom) if _has_terms(top) or _has_terms(bottom):
                above, below = self.line(top), self.line(bottom)
                width = max(cell_len(above), cell_len(below))
                return [_centred(above, width), self.plain("─") * width, _centred(below, width)]
            case Chain(parts):
                signed = ((self._sign(sign, place), part) for place, (sign, part) in enumerate(parts))
                return _beside([box for sign, part in signed for box in ([self.plain(sign)], self.display(part))])
            case Product(factors) if any(isinstance(factor, Grid) for factor in factors):
                return _beside([box for factor in factors for box in ([" "], self.display(factor))][1:])
        return [self.line(node)]

    def _line(self, node: Math) -> str:
        match node:
            case Name():
                return self._name(node)
            case Number(text) | Glyph(text):
                return text
            case Chain(parts):
                return "".join(self._sign(sign, place) + self._line(part) for place, (sign, part) in enumerate(parts))
            case Product(factors):
                gaps = ["", *(self._gap(*pair) for pair in pairwise(factors))]
                return "".join(gap + self._held(factor, Ratio) for gap, factor in zip(gaps, factors, strict=True))
            case Power(base, exponent):
                return self._line(base) + self._script(self._line(exponent).replace(" ", ""), _SUPER, "^")
            case Ratio(top, bottom):
                is_derivative = isinstance(bottom, Product) and isinstance(bottom.factors[0], Glyph)
                below = self._line(bottom) if is_derivative else self._held(bottom, Chain, Product, Ratio)
                if isinstance(bottom, Total) and isinstance(bottom.summand, Ratio):  # 1/Σ 1/x reads two ways.
                    below = f"({below})"
                return f"{self._held(top, Chain, Ratio, Total)}/{below}"
            case Fenced(inner, fence):
                return fence[0] + self._line(inner) + fence[1]
            case Root(inner):
                return f"√({self._line(inner)})"
            case Call(function, argument):
                return f"{self._line(function)}({self._line(argument)})"
            case Total(_, limits, Math()):
                return f"∫{self._limits(*map(self._line, limits)) if limits else ''} {self._line(operand(node))}"
            case Total(summand):
                tight = self.unicode and isinstance(summand, Name | Power | Product | Fenced | Glyph)
                text = self._line(summand)
                return ("Σ" if tight and not text[:2].isascii() else "Σ ") + text
            case Grid(rows):
                return "[" + "; ".join(", ".join(map(self._line, row)) for row in rows) + "]"
        raise TypeError(node)

    def _name(self, name: Name) -> str:
        text = name.text if name.style != "word" or name.text.isidentifier() else f"`{name.text}`"
        if name.accent == "bar" and len(text) > 1:
            return f"mean({self._name(replace(name, accent=''))})"
        if name.accent:
            marked = self.unicode and len(text) == 1
            text = unicodedata.normalize("NFC", text + _ACCENTS[name.accent]) if marked else f"{text}_{name.accent}"
        # A label keeps its underscore, so that the name can be pasted back.
        labels = (part.text for part in name.sub if isinstance(part, Name) and is_label(part))
        text += "".join(f"_{each}" if each.isalnum() else f"_`{each}`" for each in labels)
        parts = [self._line(part).replace(" − ", "−") for part in name.sub if not is_label(part)]
        sub = ("," if any(len(part) > 1 for part in parts) else "").join(parts)
        return text + self._script(sub, _SUB, "_") if sub else text

    def _limits(self, low: str, high: str) -> str:
        small = self._script(low, _SUB, "_") + self._script(high, _SUPER, "^")
        return f"[{low}, {high}]" if {"_", "^"} & {*small} else small

    def _script(self, text: str, small: dict[str, str], mark: str) -> str:
        if self.unicode and all(each in small for each in text):
            return "".join(small[each] for each in text)
        bare = text.isdigit() or len(text) == 1 or (mark == "_" and text.isalnum())
        return mark + (text if bare else f"({text})")

    def _held(self, node: Math, *loose: type[Math]) -> str:
        return f"({self._line(node)})" if isinstance(node, loose) else self._line(node)

    def _sign(self, sign: str, place: int) -> str:
        return ", " if sign == "," else f" {sign} " if sign and place else sign

    def _gap(self, left: Math, right: Math) -> str:
        close = "" if self.unicode and "^" not in self._line(left) and not _make_a_word(left, right) else " "
        return {"joined": "", "dot": "·", "space": " ", "close": close}[between(left, right, Call, Total)]


def _has_terms(node: Math) -> bool:
    """Whether it is several terms, or the Σ of several."""
    return isinstance(node, Chain) or (isinstance(node, Total) and isinstance(node.summand, Fenced))


def _make_a_word(left: Math, right: Math) -> bool:
    """Pasted back as a model, bx is a product, but RI would be one name."""
    right = right.base if isinstance(right, Power) else right
    if any(isinstance(each, Name) and any(map(is_label, each.sub)) for each in (left, right)):
        return True
    if not (isinstance(left, Name) and isinstance(right, Name) and left.style == right.style == "letter"):
        return False
    has_row = any(isinstance(part, Name) for part in right.sub)
    return not (left.sub or has_row or left.text in "nπλ" or right.text in USUAL_VARIABLES)


def _centred(text: str, width: int) -> str:
    spare = width - cell_len(text)
    return " " * (spare // 2) + text + " " * (spare - spare // 2)


def _beside(boxes: list[list[str]]) -> list[str]:
    height = max(map(len, boxes))
    padded = []
    for box in boxes:
        blank, above = " " * cell_len(box[0]) if len(box) < height else "", (height - len(box)) // 2
        padded.append([blank] * above + box + [blank] * (height - len(box) - above))
    return ["".join(parts) for parts in zip(*padded, strict=True)]
