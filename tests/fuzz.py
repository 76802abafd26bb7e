"""Feeds damaged models and files to lsqsym. Each must get a result or an LsqError, and quickly.

`python tests/fuzz.py SECONDS` runs for as long as you like, under a cap on time and memory.
"""

import gzip
import random
import resource
import signal
import sys
import time
import traceback
from pathlib import Path
from tempfile import TemporaryDirectory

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


def expression(draw, depth):
    if depth <= 0 or draw.random() < 0.2:
        return draw.choice(LEAVES)
    p, q, r = (expression(draw, depth - draw.randint(1, 3)) for _ in range(3))
    operation = f"({p}){draw.choice('+-*/^')}({q})"
    return draw.choice(
        [operation, operation, f"{draw.choice(CALLS)}({p})", f"max({p}, {q})", f"where({q} < {r}, {p}, {q})"]
    )


def damaged(draw, text, pieces, times):
    for _ in range(times):
        place = draw.randrange(len(text) + 1)
        text = text[:place] + draw.choice(pieces) * draw.randint(0, 1) + text[place + draw.randint(0, 2) :]
    return text


def attempt(seed, folder):
    """Returns whether the input was fitted."""
    draw = random.Random(seed)
    if seed % 6 == 3:
        words = (draw.choice(SHORTHAND) + draw.choice(["", " "]) for _ in range(draw.randint(1, 7)))
        model, data = f"{draw.choice(['y', 'y', 'f(x)', '1', 'y_i'])} = {''.join(words)}", DATA
    elif seed % 2:
        terms = [f"{name}*({expression(draw, 4)})" for name in "abc"[: draw.randint(1, 3)]]
        model, data = damaged(draw, f"y = {' + '.join(terms)}", DAMAGE, draw.choice([0, 0, 0, 1, 3])), DATA
    else:
        model, data = "y = a + b*x", folder / "data.csv"
        content = damaged(draw, draw.choice(FILES), BYTES, draw.randint(1, 5))
        data.write_bytes(
            damaged(draw, gzip.compress(content, mtime=0), BYTES, draw.randint(0, 1)) if seed % 10 == 0 else content
        )
    try:
        lsqsym.fit(model, data).to_dict()
    except lsqsym.LsqError:
        return False
    except Exception as error:
        error.add_note(f"Seed {seed}: {model if seed % 2 else data.read_bytes()}")
        raise
    return True


def too_slow(*_):
    raise TimeoutError


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
    signal.signal(signal.SIGALRM, too_slow)
    seed, end, outcomes = int(time.time()) * 1000, time.monotonic() + float(sys.argv[1]), []
    with TemporaryDirectory() as folder:
        while time.monotonic() < end:
            signal.alarm(5)
            try:
                outcomes.append(attempt(seed := seed + 1, Path(folder)))
            except Exception:
                outcomes.append(None)
                print(*traceback.format_exc().splitlines()[-5:], "", sep="\n")
    print(f"{outcomes.count(True)} fitted, {outcomes.count(False)} refused, {outcomes.count(None)} FAILED")
