"""A finished fit as a function."""

import re
import shutil
from datetime import date

import numpy as np
import pytest
from oracle import exact, reference

import lsqsym
from lsqsym.codegen.c.running import Program, run_on_rows

needs_compiler = pytest.mark.skipif(not shutil.which("gcc"), reason="there is no C compiler")
SUFFIXES = [".py", pytest.param(".h", marks=needs_compiler)]
X = np.linspace(0.5, 6, 30)


def exported(model, data, suffix, name="curve", **options):
    result = lsqsym.fit(model, data)
    return lsqsym.export(result, name + suffix, **options)


def evaluate(source, suffix, *inputs, precision="double"):
    if suffix == ".py":
        exec(source, namespace := {})
        return namespace["curve"](*inputs)
    statement = f"out[0] = curve({', '.join(f'in[{k}]' for k in range(len(inputs)))});"
    return run_on_rows(source, precision, statement, np.column_stack([*inputs, X]), 1)[:, 0]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_quartic_in_epoch_seconds(suffix):
    x, y = 1.7e9 + 600 * X, np.cos(X)
    terms = [exact(x) ** k for k in range(5)]
    wanted = sum(a * term for a, term in zip(reference(terms, exact(y)).coefficients, terms, strict=True))
    found = evaluate(exported("y = [poly(x, 4)]", {"x": x, "y": y}, suffix), suffix, x)
    np.testing.assert_allclose(found, wanted.astype(float), atol=1e-13)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(
    ("model", "y"),
    [
        ("y = a", 4 + 0 * X),
        ("y = a*x", -2 * X),
        ("y = a + b*x + c*log(x) + sin(x)", 1 + 2 * X - np.log(X) + np.sin(X)),
        ("y = a + b*where(x > 2, sqrt(x - 2), 0) + c*step(x - 3)", 1 + np.sqrt(np.maximum(X - 2, 0)) - (X >= 3)),
        ("y = a + b*(x - 5)^2 + c*min(x, 2)", 3 - (X - 5) ** 2 + np.minimum(X, 2)),
    ],
)
def test_exact_curves_come_back(model, y, suffix):
    source = exported(model, {"x": X, "y": y}, suffix)
    np.testing.assert_allclose(evaluate(source, suffix, *[X] * ("x" in model)), y, atol=1e-12)
    if suffix == ".h":
        strict = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
        Program(source, '#include "generated.h"\nint main(void) { return 0; }\n', strict)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(("name", "function"), [("2nd try", "v2nd_try("), ("for", "for_")])
def test_text_stays_text(suffix, name, function):
    column = 'a */ """ \\'
    data = {column: X, "I": X**2, "y0": np.cos(X)}
    source = exported(f"y0 = a + b*`{column}` + c*I", data, suffix, name)
    assert f" {function}" in source
    assert source.count('"""' if suffix == ".py" else "*/") == (2 if suffix == ".py" else 1)


@needs_compiler
def test_floats_report_their_error():
    source = exported("y = a + b*log(x)", {"x": X, "y": 2 * np.log(X)}, ".h", precision="float")
    stated = float(source.split("within ")[1].split()[0])
    assert "double" not in source
    assert np.abs(evaluate(source, ".h", X, precision="float") - 2 * np.log(X)).max() <= 1.1 * stated < 1e-6
    with pytest.raises(lsqsym.LsqError, match="Export it in doubles"):
        exported("y = a + b*x", {"x": 1.7e9 + X, "y": X}, ".h", precision="float")


def test_refusals(monkeypatch):
    monkeypatch.setenv("CC", "lsqsym-no-such-compiler")
    line = "y = a + b*x", {"x": X, "y": X}
    with pytest.raises(lsqsym.LsqError, match="needs a C compiler"):
        exported(*line, ".h")
    assert "not checked" in exported(*line, ".h", check=False)
    with pytest.raises(lsqsym.LsqError, match=r"end in \.py or \.h"):
        exported(*line, ".txt")


@pytest.mark.parametrize("model", ["y = a + b*x + c*x^2", "y = a + b*x^2", "y = a*x + b/x"])
def test_the_numbers_in_the_comment_are_the_ones_in_the_code(model):
    data = {"x": X, "y": np.exp(X / 3)}
    _, comment, code = exported(model, data, ".py").split('"""')
    listed = dict(re.findall(r"(?m)^ +(\w) = (-?\d\S+)$", comment))
    assert all(number.lstrip("-") in code for number in listed.values()) and bool(listed) == ("c*" not in model)
    wanted = lsqsym.fit(model, data).coefficients
    assert [*map(float, listed.values())] == pytest.approx([wanted[name] for name in listed], rel=1e-13)


@pytest.mark.parametrize("unit", ["day", "year"])
def test_an_exported_model_of_dates_takes_dates(unit):
    days = np.datetime64("2024-02-27T06:00") + np.arange(30) * np.timedelta64(31, "h")
    result = lsqsym.fit("y = a + b*t + c*t^2", {"t": days, "y": np.cos(X)}, time_unit=unit)
    exec(lsqsym.export(result, "curve.py"), namespace := {})
    curve, wanted = namespace["curve"], result.predict({"t": days})
    for given in days, days.astype("M8[ns]"), days.tolist(), result.time_axes["t"].to_numbers(days):
        np.testing.assert_allclose(curve(given), wanted, atol=1e-12)
    assert curve(date(2024, 3, 1)) == pytest.approx(result.predict({"t": [date(2024, 3, 1)]})[0])
    for wrong in "20240301", days - days[0], [1, None]:
        with pytest.raises(TypeError, match="Give numbers"):
            curve(wrong)


def test_an_exported_model_of_numbers_refuses_dates():
    with pytest.raises(TypeError, match="fitted as numbers"):
        evaluate(exported("y = a + b*x", {"x": X, "y": X}, ".py"), ".py", np.datetime64("2024-03-05"))


def test_an_exported_model_of_durations_takes_durations():
    spans = np.arange(30) * np.timedelta64(90, "m")
    result = lsqsym.fit("y = a + b*t", {"t": spans, "y": X})
    exec(lsqsym.export(result, "curve.py"), namespace := {})
    np.testing.assert_allclose([namespace["curve"](each) for each in (spans, spans.tolist())], [X, X])
