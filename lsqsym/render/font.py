"""A mathematics font for one page, cut from the STIX fonts that come with Matplotlib.

They have the letters, but not the MATH table by which a browser stretches fences and enlarges operators.
"""

import io
import unicodedata
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fontTools.fontBuilder import FontBuilder
from fontTools.otlLib.builder import buildMathTable
from fontTools.pens.recordingPen import DecomposingRecordingPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTFont

_SIZES = ("General", "SizOneSymReg", "SizTwoSymReg", "SizThreeSymReg", "SizFourSymReg")
_LARGER = {**dict.fromkeys("()[]√", _SIZES), "∑": _SIZES[:2], "∫": _SIZES[:1], "|": _SIZES[:1], "‖": _SIZES[:1]}
_PIECES = {"(": "⎝⎜⎛", ")": "⎠⎟⎞", "[": "⎣⎢⎡", "]": "⎦⎥⎤", "|": "|||", "‖": "‖‖‖"}  # From the bottom up.
_ITALICS = ("ℎ", *map(chr, [*range(0x1D434, 0x1D468), *range(0x1D6E2, 0x1D716)]))
# In thousandths of an em, after TeX.
_CONSTANTS = {
    **{"ScriptPercentScaleDown": 72, "ScriptScriptPercentScaleDown": 55, "DisplayOperatorMinHeight": 1300},
    **{"AxisHeight": 250, "AccentBaseHeight": 460, "SpaceAfterScript": 50, "SubSuperscriptGapMin": 160},
    **{"SubscriptShiftDown": 230, "SubscriptTopMax": 370, "SubscriptBaselineDropMin": 100},
    **{"SuperscriptShiftUp": 380, "SuperscriptShiftUpCramped": 300, "SuperscriptBaselineDropMax": 300},
    **{"SuperscriptBottomMin": 110, "SuperscriptBottomMaxWithSubscript": 370},
    **{"UpperLimitGapMin": 150, "LowerLimitGapMin": 150, "LowerLimitBaselineDropMin": 600},
    **{"FractionNumeratorShiftUp": 400, "FractionNumeratorDisplayStyleShiftUp": 680, "FractionRuleThickness": 50},
    **{"FractionDenominatorShiftDown": 350, "FractionDenominatorDisplayStyleShiftDown": 690},
    **{"FractionNumeratorGapMin": 60, "FractionNumDisplayStyleGapMin": 150},
    **{"FractionDenominatorGapMin": 60, "FractionDenomDisplayStyleGapMin": 150},
    **{"RadicalVerticalGap": 70, "RadicalDisplayStyleVerticalGap": 150, "RadicalRuleThickness": 50},
}


def font_file(characters: str) -> bytes:
    """A WOFF file with these characters, and the italics that a browser puts in their place."""
    used = {*characters, *_LARGER}
    used |= {each for each in _ITALICS if unicodedata.normalize("NFKC", each) in used}
    return _woff(sorted(each for each in used if ord(each) in _stix("General")[0]))


@cache
def _stix(style: str) -> tuple[dict[int, str], Any, str]:
    """Its character map, glyphs and copyright. Importing Matplotlib to find them would be slow."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    font = TTFont(Path(spec.origin).parent / f"mpl-data/fonts/ttf/STIX{style}.ttf")
    return font.getBestCmap(), font.getGlyphSet(), font["name"].getDebugName(0)


def _woff(characters: list[str]) -> bytes:
    glyphs, metrics = {".notdef": TTGlyphPen(None).glyph()}, {".notdef": (500, 0)}

    def add(character: str, style: str = "General", scale: int = 1) -> tuple[str, int]:
        """Its name and height."""
        names, source, _ = _stix(style)
        original, outline, pen = source[names[ord(character)]], DecomposingRecordingPen(source), TTGlyphPen(None)
        original.draw(outline)
        outline.replay(pen)
        glyph, name = pen.glyph(), f"u{ord(character):X}.{style}{scale}"
        glyph.coordinates.scale((scale**0.5, scale))
        glyph.coordinates.translate((0, -250 * (scale - 1)))
        glyph.coordinates.toInt()
        glyph.recalcBounds(None)
        width = glyph.xMax + 60 if character == "∫" else original.width  # It would lean into its upper limit.
        glyphs[name], metrics[name] = glyph, (width, glyph.xMin)
        return name, glyph.yMax - glyph.yMin

    names = {ord(each): add(each)[0] for each in characters}
    variants = {names[ord(each)]: [add(each, size) for size in sizes] for each, sizes in _LARGER.items()}
    variants[names[ord("∫")]].append(add("∫", scale=2))
    assemblies = {}
    for fence, pieces in _PIECES.items():
        parts = (add(piece, "General" if piece == fence else "SizOneSymReg") for piece in pieces)
        assemblies[names[ord(fence)]] = [(name, k == 1, 300, 300, size) for k, (name, size) in enumerate(parts)], 0

    builder = FontBuilder(1000)
    builder.updateHead(created=0x80000000, modified=0x80000000)  # So that a page is the same on every run.
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap(names)
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(metrics)
    builder.setupHorizontalHeader(ascent=800, descent=-250)
    notice = {"copyright": _stix("General")[2], "licenseDescription": "SIL Open Font License, Version 1.1"}
    builder.setupNameTable({"familyName": "lsqsym math", "styleName": "Regular", **notice}, mac=False)
    builder.setupOS2(sTypoAscender=800, sTypoDescender=-250, usWinAscent=800, usWinDescent=250, sxHeight=460, fsType=0)
    builder.setupPost(keepGlyphNames=False)
    # Browsers discard a MATH table that has none of these.
    overhangs = {name: max(0, glyphs[name].xMax - metrics[name][0]) for name in names.values()}
    overhangs |= {name: height // 5 for name, height in variants[names[ord("∫")]]}
    buildMathTable(
        builder.font,
        _CONSTANTS,
        overhangs,
        minConnectorOverlap=50,
        vertGlyphVariants=variants,
        vertGlyphAssembly=assemblies,
    )
    builder.font.flavor = "woff"
    builder.save(file := io.BytesIO())
    return file.getvalue()
