"""The least orthogonal distance by brute force, with none of lsqsym's code."""

import numpy as np
from scipy.optimize import minimize, minimize_scalar


def line_distance(slopes, x, y, sx, sy, intercepts=(-np.inf, np.inf)):
    """For each slope, with the best intercept within those limits."""
    x, y, sx, sy = (np.asarray(each, np.longdouble) for each in (x, y, sx, sy))
    slopes = np.asarray(slopes, np.longdouble)[..., None]
    weights, heights = 1 / (sy**2 + (slopes * sx) ** 2), y - slopes * x
    best = (weights * heights).sum(axis=-1, keepdims=True) / weights.sum(axis=-1, keepdims=True)
    return (weights * (heights - best.clip(*intercepts)) ** 2).sum(axis=-1).astype(float)


def lowest_line_distance(x, y, sx, sy, slopes=(-np.inf, np.inf), intercepts=(-np.inf, np.inf)):
    """A scan of 20,000 slopes over 16 decades, with each of its lowest dips refined."""
    sizes = np.ptp(y) / np.ptp(x) * np.geomspace(1e-8, 1e8, 10_000)
    # A dip that is too narrow for the scan is that of a line through two sure points.
    ends = [each for each in intercepts if np.isfinite(each)]
    across, up = np.append(x, np.zeros(len(ends))), np.append(y, ends)
    first, second = np.nonzero(across[:, None] < across)
    chords = (up[second] - up[first]) / (across[second] - across[first])
    grid = np.unique(np.clip([*-sizes, *sizes, *chords], *slopes))
    distances = line_distance(grid, x, y, sx, sy, intercepts)
    dips = 1 + np.flatnonzero((distances[1:-1] < distances[:-2]) & (distances[1:-1] < distances[2:]))
    found = [distances.min()]
    for dip in dips[np.argsort(distances[dips])[:4]]:
        low, width = grid[dip - 1], grid[dip + 1] - grid[dip - 1]

        def at(share, low=low, width=width):
            return line_distance(low + share * width, x, y, sx, sy, intercepts)

        found.append(minimize_scalar(at, bounds=(0, 1), options={"xatol": 1e-10}).fun)
    return min(found)


def curve_distance(curve, parameters, x, y, sx, sy):
    """Each row scans 12 error bars either way, and then closes in on its three lowest dips."""
    x, y, sx, sy = (each[:, None, None] for each in (x, y, sx, sy))

    @np.errstate(all="ignore")
    def squares(u):
        return np.nan_to_num(u * u + ((y - curve(x + sx * u, parameters)) / sy) ** 2, nan=np.inf)

    grid, width = np.linspace(-12, 12, 601, retstep=True)
    coarse = squares(grid)[:, 0]
    walled = np.pad(coarse, ((0, 0), (1, 1)), constant_values=np.inf)
    dips = np.where((coarse <= walled[:, :-2]) & (coarse <= walled[:, 2:]), coarse, np.inf)
    centres = grid[np.argsort(dips, axis=1)[:, :3], None]
    for _ in range(11):
        places = centres + width * np.linspace(-1, 1, 21)
        fine = squares(places)
        centres = np.take_along_axis(places, fine.argmin(axis=2)[..., None], axis=2)
        width /= 10
    at_zero = squares(-x / sx)  # The cusp of a root is too narrow for any scan.
    return np.minimum(fine, at_zero).min(axis=(1, 2)).sum()


def lowest_curve_distance(curve, start, errors, *rows):
    """Nelder and Mead's minimum from `start`, with first steps the size of the `errors`."""
    size = len(start)
    options = {"xatol": 1e-4, "fatol": 1e-9, "initial_simplex": np.vstack([np.zeros(size), np.eye(size)])}
    found = minimize(
        lambda moves: curve_distance(curve, start + errors * moves, *rows),
        np.zeros(size),
        method="Nelder-Mead",
        options=options,
    )
    return found.fun


# The model, the same curve in NumPy, its true parameters, and the range of x.
FAMILIES = {
    "parabola": ("y = a + b*x + c*x^2", lambda x, p: p[0] + p[1] * x + p[2] * x * x, (1, -1, 1), (-3, 3)),
    "sine": ("y = a + b*sin(2*x)", lambda x, p: p[0] + p[1] * np.sin(2 * x), (1, 2), (0, 6)),
    "growth": ("y = a*exp(b*x)", lambda x, p: p[0] * np.exp(p[1] * x), (1, 0.6), (0, 4)),
    "cusp": ("y = a + b*sqrt(abs(x))", lambda x, p: p[0] + p[1] * np.sqrt(np.abs(x)), (1, 2), (0, 5)),
    "vee": ("y = a + b*abs(x)", lambda x, p: p[0] + p[1] * np.abs(x), (1, 2), (-3, 3)),
    "hinge": (
        "y = a + b*x + c*max(x - 3, 0)",
        lambda x, p: p[0] + p[1] * x + p[2] * np.maximum(x - 3, 0),
        (1, 0.3, 3),
        (0, 6),
    ),
    "searched vee": ("y = a + b*abs(x - k)", lambda x, p: p[0] + p[1] * np.abs(x - p[2]), (1, 2, 0.2), (-3, 3)),
    "step": ("y = a + b*x + c*where(x > 3, 1, 0)", lambda x, p: p[0] + p[1] * x + p[2] * (x > 3), (1, 0.5, 3), (0, 6)),
}


def draw_curve(family, seed, rows=25):
    _, curve, truth, ends = FAMILIES[family]
    random = np.random.default_rng(seed)
    x = np.linspace(*ends, rows)
    sx, sy = random.uniform(0.05, 0.4, rows), random.uniform(0.05, 0.2, rows)
    y = curve(x, truth) + sy * random.normal(size=rows)
    return {"x": x + sx * random.normal(size=rows), "y": y, "sx": sx, "sy": sy}


def draw_line(seed):
    """A few rows, with error bars that differ by up to six decades, and any steepness."""
    random = np.random.default_rng(seed)
    rows, decades = random.choice([3, 4, 6, 12, 40]), random.choice([0.5, 1, 3])
    sx, sy = 10 ** random.uniform(-decades, decades, (2, rows))
    sx[1:] *= random.random(rows - 1) > 0.05
    x = random.normal(size=rows) * random.choice([0.1, 3])
    y = 2 + x * np.tan(random.uniform(-1.57, 1.57)) + sy * random.normal(size=rows)
    unit = random.choice([1, 1e-6, 1e6])
    return {"x": x + sx * random.normal(size=rows), "y": y * unit, "sx": sx, "sy": sy * unit}
