"""The order of a lesson on several equations. Weights are `absolute` if they come from error bars."""

from lsqsym.lesson import closed_form, errors, restrictions, solving, system, vectors
from lsqsym.lesson.document import Block, equations
from lsqsym.lesson.maths import equal
from lsqsym.lesson.outline import Parts, Point, Steps, added_to_misfit, routes
from lsqsym.lesson.problem import S_R
from lsqsym.lesson.systems import observations, steps
from lsqsym.lesson.systems.observations import Observations
from lsqsym.lesson.systems.problem import SystemProblem
from lsqsym.lesson.worked import Worked


def in_brief(p: SystemProblem) -> list[Block]:
    """S_r and the normal equations, for a notebook."""
    added = restrictions.objective(p) if p.restricted else ()
    collected = observations.collected(p) if isinstance(p, Observations) else system.collected(p)
    return [equations(equal(S_R, p.s_r())), *added, *collected]


def of_system(p: SystemProblem, route: str, w: Worked | None, at: Point, *, absolute: bool) -> Parts:
    parts: Parts = {"The problem": {"State the model": steps.model(p, absolute=absolute), **added_to_misfit(p)}}
    in_matrices: Steps = {"Stack the rows": steps.stacked_rows(p), "Differentiate in matrix form": vectors.gradient(p)}
    written: Steps = {
        "Collect the normal equations": steps.collected(p),
        "Solve in closed form": closed_form.solved(p),
        "Find the standard errors": steps.error_formulas(p, absolute=absolute),
    }
    parts |= routes(p, route, steps.derivatives(p), in_matrices, written)
    if w:
        parts["With the data"] = {
            "Tabulate the sums": solving.sums(w),
            "Solve the system": steps.solution(w, p),
            "Measure the fit": steps.quality(w),
            "Work out the standard errors": errors.in_numbers(w, absolute=absolute),
            "Use the fitted model": steps.fitted_model(w, at),
        }
    return parts


def of_observations(p: Observations, route: str, w: Worked | None, *, absolute: bool) -> Parts:
    parts: Parts = {
        "The problem": {
            "State the equations": observations.model(p, absolute=absolute),
            "Write the design matrix": observations.design(p),
            **added_to_misfit(p),
        }
    }
    in_matrices: Steps = {"Differentiate in matrix form": vectors.gradient(p)}
    written: Steps = {"Collect the normal equations": observations.collected(p)}
    parts |= routes(p, route, observations.derivatives(p), in_matrices, written)
    if w:
        parts["The solution"] = {
            "Solve the system": observations.solution(w),
            "Find the residuals": observations.residuals(w, p),
            "Work out the standard errors": observations.standard_errors(w, p, absolute=absolute),
        }
    else:
        parts["The solution"] = {
            "Solve the system": observations.formulas(p),
            "Find the standard errors": observations.standard_errors(None, p, absolute=absolute),
        }
    return parts
