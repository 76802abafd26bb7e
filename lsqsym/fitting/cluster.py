"""Sums each partition on Dask, and merges the sums in a tree."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

from lsqsym.errors import LsqError
from lsqsym.fitting.problem import Problem, Rows, pose
from lsqsym.fitting.result import Result
from lsqsym.fitting.streams import Partial
from lsqsym.model import Model
from lsqsym.tables import TimeAxis, open_table

_FAN_IN = 8
_CONNECT_SECONDS = 10


def is_dask_frame(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__")


def solve_on_cluster(
    model: Model | str, data: Any, scheduler: str | None, engine: str | None, **options: Any
) -> Result:
    """`data` is a Dask frame or files, each of which is a partition. Without `scheduler`, Dask's current one runs."""
    try:
        import dask
        from distributed import Client
    except ImportError:
        raise LsqError('Dask is not installed. In the lsqsym folder, run: pip install ".[dask]"') from None

    if not all(isinstance(options.get(name), str | None) for name in ("weights", "sigma")):
        raise LsqError("On a cluster, give the weights or error bars as a column of the data.")
    if is_dask_frame(data):
        problem = pose(model, {name: [] for name in data.columns}, **options)
        parts = data[[name for name in data.columns if problem.uses(str(name))]].to_delayed()
    else:
        parts = _paths(data)
        problem = pose(model, parts, **options)
    task = replace(problem, table=open_table({}))  # Workers open their own part.

    try:
        client = scheduler and Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LsqError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from None

    def compute(tasks: Iterable[Any]) -> Any:
        return dask.base.compute(*tasks, scheduler=client or None)

    try:
        delayed: Any = vars(dask)["delayed"]
        axes = None
        if problem.options.time_origin is None and compute([delayed(_axes)(task, parts[0])])[0]:
            axes = _earliest(compute(delayed(_axes)(task, part) for part in parts))
        level = [delayed(_summed)(task, part, axes, engine, number) for number, part in enumerate(parts)]
        while len(level) > 1:
            level = [delayed(_merged)(*level[first : first + _FAN_IN]) for first in range(0, len(level), _FAN_IN)]
        total: Partial = compute(level)[0]
    finally:
        if client:
            client.close()

    def chunks() -> Iterator[Rows]:
        for part in parts:
            yield from _chunks(task, part if isinstance(part, str) else part.compute(), total.time_axes)

    return total.result(problem.ridge, chunks)


def _paths(data: Any) -> list[Any]:
    paths = data if isinstance(data, list | tuple) else [data]
    if not all(isinstance(path, str | Path) and path != "-" for path in paths):
        raise LsqError("A scheduler needs a Dask frame, or files that its workers can open by the same path.")
    return [str(Path(path).absolute()) for path in paths]


def _chunks(task: Problem, part: Any, axes: dict[str, TimeAxis] | None) -> Iterator[Rows]:
    return replace(task, table=open_table(part, task.options)).chunks(axes)


def _axes(task: Problem, part: Any) -> dict[str, TimeAxis]:
    return next((rows.columns.time_axes for rows in _chunks(task, part, None)), {})


def _earliest(found: Sequence[dict[str, TimeAxis]]) -> dict[str, TimeAxis]:
    names = {name for axes in found for name in axes}
    return {name: min((axes[name] for axes in found if name in axes), key=_start) for name in names}


def _start(axis: TimeAxis) -> Any:
    return 0 if axis.origin is None else axis.origin


def _summed(task: Problem, part: Any, axes: dict[str, TimeAxis] | None, engine: str | None, number: int) -> Partial:
    try:
        parts = (Partial.of(task, rows, engine) for rows in _chunks(task, part, axes))
        return reduce(Partial.merged, parts, Partial.empty(task))
    except LsqError as error:
        raise LsqError(str(error) if isinstance(part, str) else f"In partition {number}: {error}") from None


def _merged(*parts: Partial) -> Partial:
    return reduce(Partial.merged, parts)
