"""Where the rows are, and so where a fit's work is done. `source_of` decides that, once."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, TypeVar

from lsqsym.fitting.cluster import DaskFrame, FilesOnCluster
from lsqsym.fitting.fit import solve
from lsqsym.fitting.posing import pose
from lsqsym.fitting.problem import Problem
from lsqsym.fitting.result import Result
from lsqsym.fitting.spec import FitSpec

Answer = TypeVar("Answer")
Posing = Callable[[Any], Sequence[Problem]]  # From the data, or only its headers.


class Source(Protocol):
    def fit(self, spec: FitSpec) -> Result:
        """One fit, from the sums of each part of the data if those are enough."""

    def with_all_rows(self, job: Callable[..., Answer], posing: Posing, keys: Sequence[str] = ()) -> Answer:
        """`job(*posing(data))`, for work that needs the rows in one process. `keys` are more columns that it reads."""


def source_of(data: Any, scheduler: str | None, progress: Callable[[float], None] | None = None) -> Source:
    if type(data) is not dict and hasattr(type(data), "__dask_graph__"):
        return DaskFrame(data, scheduler)
    return FilesOnCluster(data, scheduler) if scheduler else _Here(data, progress)


class _Here:
    """Data in memory, or files that this process reads."""

    def __init__(self, data: Any, progress: Callable[[float], None] | None) -> None:
        self._data = data
        self._progress = progress

    def fit(self, spec: FitSpec) -> Result:
        return solve(pose(spec, self._data), self._progress)

    def with_all_rows(self, job: Callable[..., Answer], posing: Posing, keys: Sequence[str] = ()) -> Answer:
        return job(*posing(self._data))
