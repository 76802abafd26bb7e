"""Which options go together. Each says what it needs and what it denies, and one function words every refusal."""

from collections.abc import Iterable
from enum import Enum
from itertools import permutations
from typing import NamedTuple, NoReturn

from lsqsym.errors import LsqError


class Need(Enum):
    """What a method may need of a fit: the words for needing it, and then for denying it."""

    ROWS = "must go back to the rows", "keeps only sums"
    ALL_AT_ONCE = "must have all the rows at once", "takes them a chunk at a time"
    UNRELATED_TERMS = "must have terms that are unrelated to the errors", "holds the errors of earlier rows"
    CLOSED_FORM = "must have an answer in fractions", "is found by iteration"
    NO_BIAS = "must have an unbiased fit", "biases the fit"
    GIVEN_WEIGHTS = "must take each row's own weight as given", "decides the weights in its own way"
    USUAL_ERRORS = "must replace the usual standard errors", "has standard errors of its own"
    FIXED_TERMS = "must have terms of a fixed size", "could escape a penalty by making the terms large"
    ONE_EQUATION = "must have one equation", "has several"


class Method(NamedTuple):
    """An option, or an entry point that offers less than `fit` does."""

    name: str
    mend: str  # How to do without it.
    needs: tuple[Need, ...] = ()
    denies: tuple[Need, ...] = ()
    can_reread: bool = False  # Whether it can take its rows a chunk at a time, after the fit.


def _reweighting(name: str, mend: str) -> Method:
    """Each such method both needs and denies given weights, so no two of them go together."""
    return Method(name, mend, (Need.ROWS, Need.GIVEN_WEIGHTS), (Need.CLOSED_FORM, Need.GIVEN_WEIGHTS))


EXACT = Method("--exact", "leave out --exact", (Need.ROWS, Need.CLOSED_FORM))
RIDGE = Method("a ridge penalty", "leave out the ridge", (Need.FIXED_TERMS,), (Need.NO_BIAS,))
INTERVALS = Method("an interval or a standard error", "ask for none", (Need.NO_BIAS,))
INPUT_BARS = _reweighting("a fit with error bars on an input", "leave those error bars out")
FITTED_WEIGHTS = _reweighting("a fit whose weights are a formula of fitted", "use a formula of the columns")
AR1 = Method(
    "--errors ar1",
    "leave out --errors",
    (Need.ROWS, Need.GIVEN_WEIGHTS, Need.NO_BIAS, Need.USUAL_ERRORS, Need.UNRELATED_TERMS),
    (Need.CLOSED_FORM, Need.GIVEN_WEIGHTS, Need.USUAL_ERRORS),
)
ACCUMULATOR = Method("an Accumulator", "use lsqsym.fit", denies=(Need.ROWS, Need.ALL_AT_ONCE))
LAG = Method("a lag", "give it a column of its own", (Need.ALL_AT_ONCE,))
LAG_OF_LEFT = Method("a lag of the left side", "leave out that lag", denies=(Need.UNRELATED_TERMS,))
MEAN = Method("a mean", "write a number in its place", (Need.ALL_AT_ONCE,))
SYSTEM = Method("a system of equations", "fit each equation on its own", (Need.ROWS,), (Need.ONE_EQUATION,))
SOLVING = Method("solving for a variable", "fit a model that has it on the left")
COMPARISON = Method("a comparison", "fit each model with lsqsym fit")
EXPORT = Method("an export", "keep the fit with --save")


def loss(name: str) -> Method:
    method = _reweighting(f"--loss {name}", "leave out --loss")
    return method._replace(denies=(*method.denies, Need.USUAL_ERRORS))


def sandwich(errors: str) -> Method:
    """It can be had from a stream, except by clusters, whose rows may lie in any chunk."""
    needs = Need.ROWS, Need.NO_BIAS, Need.USUAL_ERRORS
    return Method(f"--errors {errors}", "leave out --errors", needs, can_reread=errors != "cluster")


def search(names: Iterable[str]) -> Method:
    sought = ", ".join(names)
    mend = f"give {sought} a value with --const"
    return Method(f"a search for {sought}", mend, (Need.ROWS,), (Need.CLOSED_FORM, Need.FIXED_TERMS))


def for_one_equation(method: Method) -> Method:
    return method._replace(needs=(Need.ONE_EQUATION,), denies=())


def refuse_with_several_equations(method: Method) -> NoReturn:
    raise _clash(method, Need.ONE_EQUATION, SYSTEM)


def refuse_clashes(methods: Iterable[Method]) -> None:
    for needing, denying in permutations(methods, 2):
        for need in needing.needs:
            if need in denying.denies:
                raise _clash(needing, need, denying)


def _clash(needing: Method, need: Need, denying: Method) -> LsqError:
    needs, denies = need.value
    return LsqError(
        f"These do not go together: {needing.name} {needs}, and {denying.name} {denies}. "
        f"Either {needing.mend}, or {denying.mend}."
    )
