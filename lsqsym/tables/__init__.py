"""Files and frames → checked columns. The only door for data."""

from lsqsym.tables.account import SkippedLines
from lsqsym.tables.columns import Columns
from lsqsym.tables.faults import DataError, Mend, Spot
from lsqsym.tables.options import ReadOptions
from lsqsym.tables.table import Table, open_table
from lsqsym.tables.time_axis import TimeAxis

__all__ = ["Columns", "DataError", "Mend", "ReadOptions", "SkippedLines", "Spot", "Table", "TimeAxis", "open_table"]
