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
from lsqsym.tables import DataError, TimeAxis, open_table
from lsqsym.tables.memory import index_columns
from lsqsym.tables.table import paths_in

Answer = TypeVar("Answer")
_Posing = Callable[[Any], Sequence[Problem]]

_FAN_IN = 8
_CONNECT_SECONDS = 10


class DaskFrame:
    """A frame whose partitions are the parts. Without a scheduler's address, Dask's current one runs the work."""

    def __init__(self, frame: Any, scheduler: str | None) -> None:
        if not hasattr(getattr(frame, "_meta", None), "columns"):
            raise LsqError(
                f"Data cannot be a Dask {type(frame).__name__}, since its columns have no names. Pass a Dask frame, "
                'such as dask.dataframe.from_dask_array(array, columns=["x", "y"]).'
            )
        self._frame = frame
        self._scheduler = scheduler
        self._headers: dict[str, Any] = {name: [] for name in (*index_columns(frame._meta), *frame.columns)}

    def fit(self, spec: FitSpec) -> Result:
        problem = pose(spec, self._headers)
        if not problem.can_stream:
            return solve(pose(spec, self._gathered(problem.headers)))
        return _summed_in_parts(problem, self._used(problem.headers).to_delayed(), self._scheduler)

    def with_all_rows(self, job: Callable[..., Answer], posing: _Posing, keys: Sequence[str] = ()) -> Answer:
        names = [name for problem in posing(self._headers) for name in problem.headers]
        if not all(find_name(key, [str(header).strip() for header in self._headers]) for key in keys):
            open_table(self._headers).read(keys)  # Names the key, and the columns that there are.
        return job(*posing(self._gathered([*names, *keys])))

    def _gathered(self, names: Sequence[str]) -> Any:
        with _connected(self._scheduler) as (_, compute):
            (frame,) = compute([self._used(names)])
        return frame

    def _used(self, names: Sequence[str]) -> Any:
        """A named index comes along by itself."""
        headers = self._frame.columns
        return self._frame[[each for each in headers if any(find_name(name, [str(each).strip()]) for name in names)]]


class FilesOnCluster:
    """Each file is a part. Work that needs all the rows goes to one worker."""

    def __init__(self, data: Any, scheduler: str) -> None:
        if not (paths := paths_in(data)) or "-" in paths:
            raise LsqError("A scheduler needs a Dask frame, or files that its workers can open by the same path.")
        self._paths = [str(Path(path).absolute()) for path in paths]
        self._scheduler = scheduler

    def fit(self, spec: FitSpec) -> Result:
        problem = pose(spec, self._paths)
        if not problem.can_stream:
            return self._on_a_worker(partial(solve, problem))
        try:
            return _summed_in_parts(problem, self._paths, self._scheduler)
        except DataError as error:  # A worker does not know that its file is one of several.
            raise (error.without("skip") if len(self._paths) > 1 else error) from None

    def with_all_rows(self, job: Callable[..., Answer], posing: _Posing, keys: Sequence[str] = ()) -> Answer:
        return self._on_a_worker(partial(job, *posing(self._paths)))

    def _on_a_worker(self, work: Callable[[], Answer]) -> Answer:
        with _connected(self._scheduler) as (delayed, compute):
            answer: Answer = compute([delayed(work)()])[0]
        return answer


def _summed_in_parts(problem: Problem, parts: Sequence[Any], scheduler: str | None) -> Result:
    task = replace(problem, table=open_table({}))  # Workers open their own part.
    with _connected(scheduler) as (delayed, compute):
        task, axes = _agreed_on_dates(task, lambda job, some: compute(map(delayed(job), parts[some])))
        level = [delayed(_summed)(task, part, axes, number) for number, part in enumerate(parts)]
        while len(level) > 1:
            level = [delayed(_merged)(*level[first : first + _FAN_IN]) for first in range(0, len(level), _FAN_IN)]
        total: Partial = compute(level)[0]
    return total.result(task, list(parts))


@contextmanager
def _connected(scheduler: str | None) -> Iterator[tuple[Any, Callable[[Iterable[Any]], Any]]]:
    """Dask's `delayed`, and a function that computes tasks."""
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
        if isinstance(part, str):
            raise
        if isinstance(error, DataError):
            raise DataError(f"In partition {number}: {error.cause}", error.spot, error.mends) from None
        raise LsqError(f"In partition {number}: {error}") from None


def _merged(*parts: Partial) -> Partial:
    return reduce(Partial.merged, parts)
