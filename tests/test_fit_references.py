"""lsqsym.fit against published and certified results, and the cases on which other tools go wrong."""

import json
from decimal import Decimal
from fractions import Fraction

import nist
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import lsqsym


def _leaves(value):
    return [leaf for each in value for leaf in _leaves(each)] if isinstance(value, list) else [value]


def _as_published(fit, expected):
    """Our figures under the names of the peers' file."""
    found = fit.to_dict()
    centring = "" if fit.has_constant else "_uncentred"
    names = {"t_values": "t", "p_values": "p", "rss": "s_r", "f_statistic": "f", "r_squared": f"r2{centring}"}
    names |= {"adj_r_squared": f"adjusted_r2{centring}", "confidence_intervals_95": "confidence_intervals"}
    found |= {theirs: found[ours] for theirs, ours in names.items()}
    found["covariance_unscaled"] = (fit.covariance / fit.residual_sd**2).tolist()
    if at := expected.get("at"):
        fitted, (lower, upper) = fit.predict(at), fit.interval(at, "prediction", weights=1)
        error = (fit.interval(at, "confidence")[1] - fitted) / fit.reach()
        unscaled = error / fit.residual_sd
        columns = {"fit": fitted, "se_fit": error, "pi95_lower": lower, "pi95_upper": upper}
        columns |= {"fit_plus_unscaled_se": fitted + unscaled, "fit_minus_unscaled_se": fitted - unscaled}
        found |= {key: column.tolist() for key, column in columns.items()}
    return {key: list(value.values()) if isinstance(value, dict) else value for key, value in found.items()}


def test_peers(shared):
    text = (shared / "cases/peers.json").read_text("utf-8")
    for case, printed in zip(json.loads(text), json.loads(text, parse_float=Decimal), strict=True):
        options = {"weights": case.get("weights"), "subject_to": case.get("constraints", {}).get("text")}
        if "rank_policy" in case:
            with pytest.raises(lsqsym.LsqError, match=r"dependent|Too few rows"):
                lsqsym.fit(case["model"], case["data"], **options)
            continue
        expected = printed["expected"] | printed["expected"].get("prediction", {})
        found = _as_published(
            lsqsym.fit(case["model"], case["data"], **options), case["expected"].get("prediction", {})
        )
        for key in expected.keys() - {"prediction", "at"}:
            for ours, theirs in zip(_leaves(found[key]), _leaves(expected[key]), strict=True):
                if case["tolerance"] == "printed":
                    allowed = 0.5 * 10.0 ** Decimal(theirs).as_tuple().exponent
                else:
                    allowed = case["tolerance"].get("atol", 0) + case["tolerance"].get("rtol", 0) * abs(float(theirs))
                assert abs(ours - float(theirs)) <= allowed, (case["name"], key)


@pytest.mark.parametrize("name", nist.MODELS)
def test_nist_standard_errors(shared, name):
    truth = nist.certified(shared, name)
    data = dict(zip(lsqsym.Model(truth.model).variables, truth.variables, strict=True))
    # Wampler2's decimals lie on its curve, and the nearest doubles do not.
    for exact, zero in ((False, 1e-14 * (name == "Wampler2")), (True, 0)):
        fit = lsqsym.fit(truth.model, data, exact=exact)
        assert_allclose(list(fit.standard_errors.values()), truth.standard_errors, rtol=1e-12, atol=zero)


def test_real_files(shared):
    real = shared / "reference/real"
    co2 = lsqsym.fit(
        "co2 = [poly(t, 2), harmonics(2*pi*t, 2)]",
        real / "co2_mm_mlo.txt",
        columns="year,month,t,co2,adjusted,days,sd,unc",
        report=["amplitude = sqrt(a3^2 + a4^2)"],
    )
    t, y = np.loadtxt(real / "co2_mm_mlo.txt", usecols=(2, 3)).T
    waves = [wave(2 * np.pi * k * t) for k in (1, 2) for wave in (np.sin, np.cos)]
    design = np.column_stack([np.vander(t - 2000, 3), *waves])
    assert_allclose(co2.fitted, design @ np.linalg.lstsq(design, y)[0], rtol=1e-10)
    assert 2.7 < co2.derived["amplitude"]["value"] < 3
    assert "--errors hac" in co2.notes[0]

    sea = lsqsym.fit("1000*Monthly_MSL = a + b*(Year + (Month - 0.5)/12)", real / "8418150_meantrend.csv", errors="hac")
    assert round(sea.coefficients["b"], 2) == 1.89

    cell = lsqsym.fit("Y = a + b*X + c*X^2", real / "LOADCELL.DAT")
    x, y = np.loadtxt(real / "LOADCELL.DAT", skiprows=25).T
    assert cell.n == 33
    assert_allclose(list(cell.coefficients.values()), np.polyfit(x, y, 2)[::-1], rtol=1e-8)

    model = "1/(T + 273.15) = A + B*log(1000*R) + C*log(1000*R)^3"
    thermistor = lsqsym.fit(model, real / "ntc_10k.csv", columns="T,high,R,low")
    assert abs(1 / thermistor.predict({"R": 10})[0] - 298.15) < 0.2


def _variants(case, folder):
    data, options = case["data"], case["options"]
    if "csv_text" in data:
        (folder / "data.csv").write_bytes(data["csv_text"].encode())
        return [folder / "data.csv"]
    if "mask" in options:
        return [data | {"y": np.ma.masked_array(data["y"], options["mask"]["y"])}]
    kinds = [*options.get("dtype", {}).values(), *options.get("also_dtypes", [])]
    return [data | {"x": np.array(data["x"], kind)} for kind in kinds] or [data]


FAULTS = """epoch_line integer_power dates missing_value masked_sentinel column_vector sigma_or_weight weighted_r2
r2_no_intercept zero_dof printed_equation scaled_coefficients headers_with_units semicolon_csv constant_basis"""


@pytest.mark.parametrize("name", FAULTS.split())
@pytest.mark.parametrize("exact", [False, True])
def test_faults(faults, tmp_path, name, exact):
    case = faults[name]
    expected, options = case["expected"], {key: case["options"].get(key) for key in ("weights", "sigma")}
    for data in _variants(case, tmp_path):
        fit = lsqsym.fit(case["model"], data, exact=exact, **options)
        for key in expected.keys() & {*fit.to_dict(), "fitted"} - {"exact"}:
            assert getattr(fit, key) == pytest.approx(expected[key], rel=expected["rtol"], abs=0), key
        if exact:
            assert fit.to_dict()["exact"] == expected["exact"]
            assert fit.exact == {key: Fraction(value) for key, value in expected["exact"].items()}
        if "predict" in expected:
            assert_allclose(fit.predict(expected["predict"]), expected["predict"]["y"], rtol=1e-10)
        for key in expected.get("undefined", ()):
            assert fit.to_dict()[key] in (None, {"a": None, "b": None})
        if "dropped_rows" in expected:
            assert np.flatnonzero(np.isnan(fit.residuals)).tolist() == expected["dropped_rows"]
        json.dumps(fit.to_dict(), allow_nan=False)


def test_faults_that_are_refused(faults):
    with pytest.raises(lsqsym.LsqError, match=r"log\(x\) is not finite.*row 1"):
        lsqsym.fit(faults["basis_not_finite"]["model"], faults["basis_not_finite"]["data"])
    case = faults["series_index"]
    with pytest.raises(lsqsym.LsqError, match="different indexes"):
        lsqsym.fit(case["model"], {k: pd.Series(v, case["options"]["index"][k]) for k, v in case["data"].items()})
