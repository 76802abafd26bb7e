"""Fits on Dask. Sums are taken partition by partition and merged in a tree. Other work gathers the used columns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path
from typing import Any, TypeVar

from lsqsym.errors import LsqError
from lsqsym.fitting.fit import solve
from lsqsym.fitting.passes import chunks_in
from lsqsym.fitting.posing import pose, table_for
from lsqsym.fitting.problem import Problem
from lsqsym.fitting.result import Result
from lsqsym.fitting.spec import FitSpec
from lsqsym.fitting.streams import Partial, partial_of
from lsqsym.naming import find_name
from lsqsym.tables import TimeAxis, open_table
from lsqsym.tables.memory import index_columns
from lsqsym.tables.table import paths_in

Answer = TypeVar("Answer")

_FAN_IN = 8
_CONNECT_SECONDS = 10


def is_wanted(data: Any, scheduler: str | None) -> bool:
    return bool(scheduler) or _is_frame(data)


def summed(spec: FitSpec, data: Any, scheduler: str | None) -> Result:
    """`data` is a Dask frame or files, each of which is a partition."""
    if _is_frame(data):
        problem = pose(spec, _headers(data))
        parts = _used(data, problem.headers).to_delayed()
    else:
        parts = _paths(data)
        problem = pose(spec, parts)
    if not problem.can_stream:
        return gathered(solve, lambda table: [pose(spec, table)], data, scheduler)
    task = replace(problem, table=open_table({}))  # Workers open their own part.
    with _connected(scheduler) as (delayed, compute):
        task, axes = _agreed_on_dates(task, lambda job, some: compute(map(delayed(job), parts[some])))
        level = [delayed(_summed)(task, part, axes, number) for number, part in enumerate(parts)]
        while len(level) > 1:
            level = [delayed(_merged)(*level[first : first + _FAN_IN]) for first in range(0, len(level), _FAN_IN)]
        total: Partial = compute(level)[0]
    return total.result(task, list(parts))


def gathered(
    job: Callable[..., Answer],
    posing: Callable[[Any], Sequence[Problem]],
    data: Any,
    scheduler: str | None,
    keys: Sequence[str] = (),
) -> Answer:
    """`job(*posing(data))`, for work that needs all the rows in one process, wherever the data is."""
    if not is_wanted(data, scheduler):
        return job(*posing(data))
    with _connected(scheduler) as (delayed, compute):
        if not _is_frame(data):
            answer: Answer = compute([delayed(partial(job, *posing(_paths(data))))()])[0]
            return answer
        names = [name for problem in posing(_headers(data)) for name in problem.headers]
        if not all(find_name(key, [str(header).strip() for header in _headers(data)]) for key in keys):
            open_table(_headers(data)).read(keys)  # Names the key, and the columns that there are.
        (frame,) = compute([_used(data, [*names, *keys])])
    return job(*posing(frame))


@contextmanager
def _connected(scheduler: str | None) -> Iterator[tuple[Any, Callable[[Iterable[Any]], Any]]]:
    """Dask's `delayed`, and a function that computes tasks. Without `scheduler`, Dask's current one runs them."""
    try:
        import dask
        from distributed import Client
    except ImportError:
        raise LsqError('Dask is not installed. In the lsqsym folder, run: pip install ".[dask]"') from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False) if scheduler else None
    except (OSError, ValueError) as error:
        raise LsqError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from None
    try:
        yield vars(dask)["delayed"], lambda tasks: dask.base.compute(*tasks, scheduler=client)
    finally:
        if client:
            client.close()


def _is_frame(data: Any) -> bool:
    return type(data) is not dict and hasattr(type(data), "__dask_graph__")


def _headers(frame: Any) -> dict[str, Any]:
    return {name: [] for name in (*index_columns(frame._meta), *frame.columns)}


def _used(frame: Any, names: Sequence[str]) -> Any:
    """A named index comes along by itself."""
    return frame[[header for header in frame.columns if any(find_name(name, [str(header).strip()]) for name in names)]]


def _paths(data: Any) -> list[Any]:
    if not (paths := paths_in(data)) or "-" in paths:
        raise LsqError("A scheduler needs a Dask frame, or files that its workers can open by the same path.")
    return [str(Path(path).absolute()) for path in paths]


def _agreed_on_dates(
    task: Problem, on_parts: Callable[[Any, slice], Any]
) -> tuple[Problem, dict[str, TimeAxis] | None]:
    """One order of day and month, and one origin, for all the parts."""
    if on_parts(partial(_has_only_numbers, task), slice(1))[0]:
        return task, None
    reading = task.spec.reading
    if reading.date_order is None:
        orders = set.intersection(*on_parts(partial(_date_orders, task), slice(None)))
        if len(orders) == 1:
            task = replace(task, spec=replace(task.spec, reading=replace(reading, date_order=orders.pop())))
    if reading.time_origin is not None:
        return task, None
    return task, _earliest(on_parts(partial(_axes, task), slice(None))) or None


def _has_only_numbers(task: Problem, part: Any) -> bool:
    with suppress(LsqError):
        rows = next(chunks_in(task, part, None))
        return len(rows.variables[0]) > 0 and not rows.columns.time_axes
    return False


def _date_orders(task: Problem, part: Any) -> set[str]:
    return table_for(task.spec, part).date_orders(task.names)


def _axes(task: Problem, part: Any) -> dict[str, TimeAxis]:
    return next((rows.columns.time_axes for rows in chunks_in(task, part, None) if rows.columns.time_axes), {})


def _earliest(found: Sequence[dict[str, TimeAxis]]) -> dict[str, TimeAxis]:
    names = {name for axes in found for name in axes}
    return {name: min((axes[name] for axes in found if name in axes), key=_start) for name in names}


def _start(axis: TimeAxis) -> Any:
    return 0 if axis.origin is None else axis.origin


def _summed(task: Problem, part: Any, axes: dict[str, TimeAxis] | None, number: int) -> Partial:
    try:
        return partial_of(task, chunks_in(task, part, axes))
    except LsqError as error:
        raise LsqError(str(error) if isinstance(part, str) else f"In partition {number}: {error}") from None


def _merged(*parts: Partial) -> Partial:
    return reduce(Partial.merged, parts)
