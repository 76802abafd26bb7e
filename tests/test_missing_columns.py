"""A name that the data lacks is called a missing column, wherever it stands."""

import pytest

from lsqsym import LsqError, Model

HEADERS = ["soil", "nitrogen", "harvest"]
PLACES = [
    "a + b*log(@)",
    "a + @*b",
    "@ + a",
    "a + log(@)",
    "a + b/@",
    "a*@^b",
    "a*b^@",
    "a*exp(-@/tau) + c",
    "1/(a + b*@)",
    "Vmax*@/(Km + @)",
    "a*exp(-(@ - mu)^2/(2*sigma^2))",
    "L/(1 + exp(-k*(@ - x0)))",
    "a + b*max(@ - c, 0)",
    "a + b*nitrogen + @^2",
    "a*exp(-k*nitrogen)*@^p",
    "a*exp(-k*nitrogen - m*@)",
    "a*exp(-k*nitrogen*@)",
    "a[soil]*exp(-k[soil]*@)",
    "spline(@, 4)",
    "spline(nitrogen, 4) + b*log(@)",
    "a + b*(@ - mean(@))",
    "a + b*@; nitrogen = c + d*@",
]


@pytest.mark.parametrize("name", ["x", "T", "tmp", "temperature"])
@pytest.mark.parametrize("right", PLACES)
def test_it_is_called_by_its_name(right, name):
    with pytest.raises(LsqError, match=rf"^The data has no column {name}\."):
        Model(f"harvest = {right.replace('@', name)}", headers=HEADERS)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("harvest = a*exp(-decay*age)", "no column decay or age"),
        ("harvest = tmp", "no column tmp.* --coefficients"),
        ("harvest = IR", r"Is IR a product\? Write I\*R"),
        ("harvest = b*spline(nitrogen, 4)", "spline brings its own"),
    ],
)
def test_what_is_less_sure(text, message):
    with pytest.raises(LsqError, match=message):
        Model(text, headers=[*HEADERS, "I"])


@pytest.mark.parametrize(
    ("right", "searched"),
    [("A/k*(1 - exp(-k*nitrogen))", ("k",)), ("a*(exp(-p*q*nitrogen) - exp(-q*nitrogen))", ("p", "q"))],
)
def test_unknowns_that_data_can_tell_apart_are_fitted(right, searched):
    assert Model(f"harvest = {right}", headers=HEADERS).searched == searched
