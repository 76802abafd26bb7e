"""Feeds lsqsym damaged models, options, tables and saved fits. Each must get a result or an LsqError, and quickly.

`python tests/fuzz.py SECONDS [NAME ...]` runs for as long as you like, under a cap on time and memory. The names are
those of `INPUTS`, and `attempt(name, seed, folder)` repeats a draw.
"""

import gzip
import hashlib
import json
import random
import resource
import signal
import sys
import time
import traceback
import warnings
from collections import Counter
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import lsqsym

CALLS = ["sin", "tan", "acos", "atanh", "exp", "log", "log10", "sqrt", "abs", "step"]
LEAVES = ["x", "x", "x", "z", "0", "1", "2", "0.1", "-3", "99", "1e-200", "1e200", "pi", "1/3"]
DAMAGE = [*'()[],=<`^*²₁π.e9 \n\\"', "poly(", "^99", "where("]
SHORTHAND = [*"abxze2+++-*/()^{}|√~.ŷᵢε", "mx", "bx²", "cosx", "sin", r"\frac{b}{x}", r"\beta_1", "x_i", "e^", "np."]
FILES = [
    b"x,y\n0,2.1\n1,7.7\n2,13.6\n3,27.2\n",
    b'Title\r\n\r\nx;note;y\r\n0,5;"a;b";2,25\r\n1,5;;4,75\r\n2,5;c;7,25\r\n',
    b"# x y\nx   y\n2024-01-02  3\n2024-01-05  4\n2024-02-01  1e3\n",
    "x\ty\n1\t2\n2\tNA\n4\t5\n5\t1\n".encode("utf-16"),
]
BYTES = [bytes([each]) for each in b',;\t "\n\r#-.e/:019\x00\xff\xc3'] + [b"inf", b"nan", b"1e999", b"T25:00", b"x"]
DATA = {"x": [0.1, 0.3, 0.4, 0.6, 0.7, 0.9], "z": [3, 1, 4, 1, 5, 9], "y": [2, 7, 1, 8, 2, 8]}
LONGER = {
    "x": [k / 8 for k in range(1, 17)],
    "z": [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3],
    "y": [2, 2.7, 3.1, 3.8, 4.2, 4.8, 5.1, 5.8, 6.2, 6.8, 9.4, 7.5, 8.9, 9, 9.4, 10.5],
    "g": ["A", "B"] * 8,
    "day": [f"2024-03-{k:02}" for k in range(1, 17)],
}
LABELLED = [
    b"g,x,y\nA,0,2.1\nB,1,7.7\nA,2,13.6\nB,3,27.2\n,4,3\nA,5,40\n",
    'x;g;y\r\n0,5;"a;b";2,25\r\n1,5;é;4,75\r\n2,5;"a;b";7,25\r\n3;é;1\r\n'.encode(),
    b"g x y\n1 1 3\n2.5 2 4\n1 3 7\n2.5 4 9\n10 5 1\n",
    b"x\tg\ty\n1\ttrue\t2\n2\t2024-01-02\t3\n4\ttrue\t5\n5\t2024-01-02\t1\n",
]
PARTS = ["a", "a[g]", "b[g]*{}", "c[z]", "d*{}", "spline({}, 4)", "spline(x, [0, 1, 2])", "spline(x, {})", "h[{}]"]
COMPARISONS = ["<", "<=", ">", ">=", "=", "==", "!="]
LITERALS = ["g", "day", "'A'", "''", "2024-03-09", "2024-02-30", "'2024-03-09T12:00'"]
SAVED = [
    ("y = a + b*x", {"weights": "1/x", "report": "q = a/b", "where": "z > 1", "errors": "hc3"}),
    ("1/y = a + b*day", {"sigma": {"y": 0.1}, "subject_to": "b >= 0"}),
    ("y = a[g] + b*x", {"loss": "huber"}),
    ("y = [spline(x, 5)]", {"errors": "ar1"}),
    ("y = a*x^b", {}),
    ("y = a + b*x", {"exact": True}),
]
VALUES = [None, True, 0, -1, 2, 0.5, 1e308, 10**9, "", "x", "w", [], {}, [[]], [1, 2], ["number", "1/0"], ["log", "x"]]


def expression(draw, depth, leaves=LEAVES):
    if depth <= 0 or draw.random() < 0.2:
        return draw.choice(leaves)
    p, q, r = (expression(draw, depth - draw.randint(1, 3), leaves) for _ in range(3))
    operation = f"({p}){draw.choice('+-*/^')}({q})"
    return draw.choice(
        [operation, operation, f"{draw.choice(CALLS)}({p})", f"max({p}, {q})", f"where({q} < {r}, {p}, {q})"]
    )


def damaged(draw, text, pieces, times):
    for _ in range(times):
        place = draw.randrange(len(text) + 1)
        text = text[:place] + draw.choice(pieces) * draw.randint(0, 1) + text[place + draw.randint(0, 2) :]
    return text


def mistyped(draw, text):
    return damaged(draw, text, DAMAGE, draw.choice([0, 0, 0, 1, 3]))


def fitted(model, data, **options):
    fit = lsqsym.fit(model, data, **options)
    fit.summary()
    with TemporaryDirectory() as folder:
        fit.save(path := Path(folder, "fit.json"))
        try:
            assert lsqsym.read_fit(path).to_dict() == fit.to_dict()
        except lsqsym.LsqError as error:
            raise AssertionError(f"A good file was refused: {error}") from error


def draw_model(draw, _):
    if draw.random() < 0.3:
        words = (draw.choice(SHORTHAND) + draw.choice(["", " "]) for _ in range(draw.randint(1, 7)))
        return partial(fitted, f"{draw.choice(['y', 'y', 'f(x)', '1', 'y_i'])} = {''.join(words)}", DATA)
    if draw.random() < 0.4:
        terms = [part.format(expression(draw, 1)) for part in draw.sample(PARTS, draw.randint(1, 3))]
        return partial(fitted, mistyped(draw, f"y = {' + '.join(terms)}"), LONGER)
    terms = [f"{name}*({expression(draw, 4)})" for name in "abc"[: draw.randint(1, 3)]]
    return partial(fitted, mistyped(draw, f"y = {' + '.join(terms)}"), DATA)


def condition(draw, leaves, joins):
    def side():
        return expression(draw, draw.choice([0, 0, 1, 2]), leaves)

    text = f" {draw.choice(COMPARISONS)} ".join(side() for _ in range(draw.choice([2, 2, 2, 3])))
    return draw.choice(joins).format(text, condition(draw, leaves, joins)) if draw.random() < 0.3 else text


def draw_option(draw, _):
    model, names = draw.choice([("y = a + b*x", ["a", "b"]), ("log(y) = a[g] + b*x", ["a[A]", "a[g]", "b"])])
    formulas = {
        "where": condition(draw, LEAVES + LITERALS, ["{} and {}", "({}) or {}", "not ({}) and {}"]),
        "subject_to": condition(draw, LEAVES[2:] + names * 6, ["{} and {}"]),
        "weights": expression(draw, 3, [*LEAVES, "y", "g", "day"]),
        "sigma": expression(draw, 3, [*LEAVES, "y"]),
        "report": f"q = {expression(draw, 3, LEAVES[2:] + names * 4)}",
    }
    option = draw.choice(list(formulas))
    value = mistyped(draw, formulas[option])
    if option == "sigma" and draw.random() < 0.7:
        value = {"y": 0.1, mistyped(draw, draw.choice(["x", "y", "log(y)", "g"])): value}
    return partial(fitted, model, LONGER, **{option: value})


def draw_table(draw, folder):
    model, files = draw.choice([("y = a + b*x", FILES), ("y = a[g] + b*x", LABELLED)])
    content = damaged(draw, draw.choice(files), [*BYTES, b"NA", b"[", b"]", b"`"], draw.randint(1, 5))
    if draw.random() < 0.2:
        content = damaged(draw, gzip.compress(content, mtime=0), BYTES, draw.randint(0, 1))
    return partial(fitted_file, model, content, folder / "data.csv")


def fitted_file(model, content, path):
    path.write_bytes(content)
    fitted(model, path)


@cache
def saved_fit(number):
    model, options = SAVED[number]
    with TemporaryDirectory() as folder:
        lsqsym.fit(model, LONGER, **options).save(path := Path(folder, "fit.json"))
        return path.read_bytes()


@np.errstate(over="ignore")  # An edit may leave a sound fit with a value near the largest double.
def used(content, path):
    path.write_bytes(content)
    fit = lsqsym.read_fit(path)
    fit.to_dict()
    fit.summary()
    fit.interval({"x": [1], "g": ["A"], "day": ["2024-03-09"]}, "confidence")
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        fit.solve({"y": [5], "g": ["A"]})


def draw_damaged_fit(draw, folder):
    content = damaged(draw, saved_fit(draw.randrange(len(SAVED))), [*BYTES, b"[", b"{", b"null"], draw.randint(1, 3))
    return partial(used, content[: draw.choice([None, None, draw.randrange(len(content))])], folder / "fit.json")


def places_in(node):
    for key in node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from places_in(node[key])


def draw_edited_fit(draw, folder):
    """One value is changed or taken out, and the checksum is made right as docs/saved-fits.md describes it."""
    saved = json.loads(saved_fit(draw.randrange(len(SAVED))))
    node, key = draw.choice(list(places_in(saved["fit"])))
    if draw.random() < 0.2:
        del node[key]
    else:
        node[key] = draw.choice(VALUES)
    floats = json.loads(json.dumps(saved["fit"]), parse_int=float, parse_float=lambda text: float(text) + 0.0)
    saved["checksum"] = hashlib.sha256(json.dumps(floats, sort_keys=True).encode()).hexdigest()
    return partial(used, json.dumps(saved).encode(), folder / "fit.json")


INPUTS = {
    "models": draw_model,
    "options": draw_option,
    "tables": draw_table,
    "damaged-fits": draw_damaged_fit,
    "edited-fits": draw_edited_fit,
}


def attempt(name, seed, folder):
    """Returns whether the input was taken."""
    call = INPUTS[name](random.Random(seed), folder)
    try:
        call()
    except lsqsym.LsqError:
        return False
    except BaseException as error:
        error.add_note(
            f"{name} {seed}: {[each for each in call.args if isinstance(each, str | bytes)]} {call.keywords}"
        )
        raise
    return True


class TooSlow(BaseException):
    """No `except Exception` on the way can take it for a refusal."""


def too_slow(*_):
    raise TooSlow


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
    signal.signal(signal.SIGALRM, too_slow)
    warnings.simplefilter("error", RuntimeWarning)
    for name in sys.argv[2:] or INPUTS:
        seed, end, outcomes = int(time.time()) * 1000, time.monotonic() + float(sys.argv[1]), Counter()
        with TemporaryDirectory() as folder:
            while time.monotonic() < end:
                signal.alarm(10)
                try:
                    outcomes["taken" if attempt(name, seed := seed + 1, Path(folder)) else "refused"] += 1
                except (Exception, TooSlow) as error:
                    outcomes["FAILED"] += 1
                    ours = [each for each in traceback.extract_tb(error.__traceback__) if "/lsqsym/" in each.filename]
                    places = [f"{Path(each.filename).name}:{each.lineno}" for each in ours[-2:]]
                    print(*places, repr(error)[:150], *(note[:300] for note in getattr(error, "__notes__", ())))
        print(name, dict(outcomes), flush=True)
