"""Mathematics in MathML Core, which browsers set without scripts or a network."""

import unicodedata
from html import escape
from itertools import pairwise

from lsqsym.lesson.maths import Call, Chain, Fenced, Glyph, Grid, Math, Name, Number, Power, Product, Ratio, Root, Total
from lsqsym.render.layout import between, has_commas, operand, subscripts

_GAPS = {"dot": "<mo>·</mo>", "space": '<mspace width="0.17em"></mspace>'}


def mathml(node: Math, *, display: bool = False) -> str:
    return f'<math displaystyle="{str(display).lower()}">{_node(node)}</math>'


def text_of(text: str) -> str:
    """Any text, for HTML. A notebook's MathJax would pair up dollar signs, but never across elements."""
    return escape(text).replace("$", "<span>$</span>")


def _node(node: Math) -> str:
    """Always one element."""
    match node:
        case Name(_, sub):
            return f"<msub>{_letter(node)}{_subscript(node)}</msub>" if sub else _letter(node)
        case Number(text):
            return f"<mn>{text}</mn>"
        case Glyph(text):
            return f'<mi mathvariant="normal">{text}</mi>'
        case Chain(parts):
            return _row(*(_sign(sign) + _node(part) for sign, part in parts))
        case Product(factors):
            return _row(_node(factors[0]), *(_gap(*pair) + _node(pair[1]) for pair in pairwise(factors)))
        case Power(Name(_, (_, *_)) as base, exponent):
            return f"<msubsup>{_letter(base)}{_subscript(base)}{_node(exponent)}</msubsup>"
        case Power(base, exponent):
            return f"<msup>{_node(base)}{_node(exponent)}</msup>"
        case Ratio(top, bottom):
            return f"<mfrac>{_node(top)}{_node(bottom)}</mfrac>"
        case Fenced(inner, fence):
            inside = _node(inner)
            return _fenced(inside, fence, tall=any(each in inside for each in ("<mfrac>", "∑", "∫")))
        case Root(inner):
            return f"<msqrt>{_node(inner)}</msqrt>"
        case Call(function, argument):
            return _row(_node(function), _node(Fenced(argument)))
        case Total(_, limits, over):
            sign, tag = ("∫", "msubsup") if over else ("∑", "munderover")
            sign = f'<mo lspace="0">{sign}</mo>'
            return _row(f"<{tag}>{sign}{''.join(map(_node, limits))}</{tag}>" if limits else sign, _node(operand(node)))
        case Grid(rows, fence):
            body = "".join("<mtr>" + "".join(f"<mtd>{_node(cell)}</mtd>" for cell in row) + "</mtr>" for row in rows)
            return _fenced(f"<mtable>{body}</mtable>", fence, tall=True)
    raise TypeError(node)


def _letter(name: Name) -> str:
    text = name.text
    if name.style == "bold":  # MathML Core has no bold variant, only bold characters.
        letter = unicodedata.name(text).split(maxsplit=1)[1].replace("LETTER ", "")
        text = unicodedata.lookup(f"MATHEMATICAL BOLD {letter}")
    # Each child of <mtext> is a block of its own, so text with elements in it needs one around it.
    words = f"<span>{text_of(text)}</span>" if "$" in text else text_of(text)
    element = f"<mtext>{words}</mtext>" if name.style == "word" else f"<mi>{text}</mi>"
    mark = {"hat": "ˆ", "bar": "‾", "tilde": "˜"}.get(name.accent)
    return f'<mover accent="true">{element}<mo>{mark}</mo></mover>' if mark else element


def _subscript(name: Name) -> str:
    return _row(('<mo rspace="0">,</mo>' if has_commas(name) else "").join(map(_node, subscripts(name))))


def _row(*elements: str) -> str:
    return f"<mrow>{''.join(elements)}</mrow>"


def _sign(sign: str) -> str:
    return '<mo rspace="0.5em">,</mo>' if sign == "," else f"<mo>{escape(sign)}</mo>" if sign else ""


def _fenced(inside: str, fence: str, *, tall: bool) -> str:
    left, right = (f'<mo stretchy="{str(tall).lower()}" lspace="0" rspace="0">{side}</mo>' for side in fence)
    return _row(left, inside, right)


def _gap(left: Math, right: Math) -> str:
    return _GAPS.get(between(left, right, Call, Total, Grid), "")
