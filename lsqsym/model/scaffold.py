"""A stand-in for the reader of the new forms. It goes when the reader lands."""

# ruff: noqa
# mypy: ignore-errors
import re
import sympy as sp
from lsqsym.model.borrowed import Lag, Mean, name_of_mean
from lsqsym.model.building import fields_from_text
from lsqsym.model.expressions import parse_formula
from lsqsym.model.linear import linear_parts, NotLinearError
from lsqsym.model.declarations import given_names, split_constants
from lsqsym.model.spheres import Sphere
from lsqsym.model.systems import stacked


def fields(cls, text, coefficients, constants, variables, headers, searched):
    undecided = text if (coefficients, variables, headers) == (None, None, None) else None
    texts = [t for t in re.split(r"[;\n]", text) if t.strip()]
    S = sp.Symbol
    if len(texts) > 1 and all("=" in t for t in texts):
        names = [n for n in dict.fromkeys(re.findall(r"[^\W\d]\w*\b(?!\()", text)) if n != "pi"]
        symbolic, values = split_constants(constants, names)
        names = [n for n in names if n not in values and n not in symbolic]
        sides = [[parse_formula(s, values) for s in t.split("=")] for t in texts]
        sides = [s[::-1] if s[1].is_number else s for s in sides]
        lefts = {str(s) for l, _ in sides for s in l.free_symbols}
        data = given_names(variables) if variables else headers if headers is not None else "xyzt" if lefts else ""
        unknowns = [n for n in names if n not in lefts and n not in list(data)]
        lin = []
        for n in unknowns:
            try:
                [linear_parts(r, frozenset(map(S, [*lin, n]))) for _, r in sides]
                lin.append(n)
            except NotLinearError:
                pass
        par = tuple(n for n in unknowns if n not in lin)

        def order(used, right):
            return tuple(
                sorted((n for n in names if n not in unknowns and S(n) in used), key=lambda n: S(n) not in right)
            )

        eqs = []
        for l, r in sides:
            p = linear_parts(r, frozenset(map(S, lin)))
            own = tuple(n for n in lin if S(n) in p)
            eqs.append(
                cls.from_fields(
                    left=l,
                    coefficients=own,
                    terms=tuple(p[S(n)] for n in own),
                    offset=p.get(1, sp.S.Zero),
                    variables=order(l.free_symbols | r.free_symbols, r.free_symbols),
                    constants=tuple(n for n in (*symbolic, *par) if r.has(S(n))),
                    values=tuple(values.items()),
                    searched=tuple(n for n in par if r.has(S(n))),
                    undecided=None,
                )
            )
        return dict(
            left=stacked([e.left for e in eqs]),
            coefficients=tuple(lin),
            terms=tuple(stacked([dict(zip(e.coefficients, e.terms)).get(n, sp.S.Zero) for e in eqs]) for n in lin),
            offset=stacked([e.offset for e in eqs]),
            variables=order(set(map(S, names)), set().union(*(r.free_symbols for _, r in sides))),
            constants=(*symbolic, *par),
            values=tuple(values.items()),
            searched=par,
            undecided=undecided,
            equations=tuple(eqs),
        )
    if m := re.fullmatch(r"((?:\(\w+ - [\w.]+\)\^2(?: \+ )?){2,}) = ([\w.]+)\^2", text):
        pairs = re.findall(r"\((\w+) - ([\w.]+)\)", m[1])
        s = Sphere(tuple(a for a, _ in pairs), tuple(parse_formula(b) for _, b in pairs), parse_formula(m[2]))
        par = tuple(c.name for c in s.centre if c.is_Symbol)
        free = s.radius.is_Symbol
        return dict(
            left=sp.S.Zero,
            coefficients=(m[2],) if free else (),
            terms=(sp.S.One,) if free else (),
            offset=-s.residual.subs(s.radius, 0) if free else -s.residual,
            variables=s.coordinates,
            constants=par,
            values=(),
            searched=par,
            undecided=undecided,
            sphere=s,
        )
    lags, means, calls = {}, {}, {}

    def lag(m):
        each = Lag(f"{m[1]}_lag{m[2] or m[5]}", m[1], int(m[2] or m[5]), (m[3],) if m[3] else (), m[4])
        lags[each.name] = each
        return each.name

    def mean(m):
        of = parse_formula(m[1])
        means[name_of_mean(of)] = Mean(name_of_mean(of), of)
        return name_of_mean(of)

    def call(m):
        calls[S(f"{m[1]}_call")] = sp.Function(m[1])(S(m[2]))
        return f"*({m[1]}_call*{m[2]})"

    text = re.sub(
        r"(?:lag\()?\b([A-Za-z]+)(?:, (\d+)(?:, (\w+))?\)(?<=\))|_\{(\w)-(\d)\})",
        lambda m: lag(m) if m[0].startswith("lag(") or m[4] else m[0],
        text,
    )
    text = re.sub(r"mean\((\w+|\w+\(\w+\))\)", mean, text)
    text = re.sub(r"\*(f|g|P0|P1)\((x)\)", call, text)
    if not (lags or means or calls):
        return fields_from_text(text, coefficients, constants, variables, headers, searched)
    constants = {**(constants or {}), **dict.fromkeys([*means, *map(str, calls)])}
    found = fields_from_text(text, coefficients, constants, variables, headers and [*headers, *lags], searched)
    found["terms"] = tuple(t.xreplace({k: v / v.args[0] for k, v in calls.items()}) for t in found["terms"])
    found["constants"] = tuple(n for n in found["constants"] if S(n) not in calls)
    return found | dict(undecided=undecided, lags=tuple(lags.values()), means=tuple(means.values()))
