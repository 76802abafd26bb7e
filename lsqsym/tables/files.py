"""Telling kinds of file apart by their first bytes, and Parquet."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from lsqsym.forking import require_polars
from lsqsym.tables.account import SkippedLines
from lsqsym.tables.faults import DataError, Spot
from lsqsym.tables.labels import Label, caseless, in_caseless_text, in_one_line, labels_in
from lsqsym.tables.options import ReadOptions
from lsqsym.tables.sheets import SheetSource
from lsqsym.tables.source import Block, Source, Wanted
from lsqsym.tables.streams import Stream, open_stream
from lsqsym.tables.text import TextSource

PARQUET_ROWS = 1 << 18
_CODE_BYTES = 3  # Stored text takes more for each row, unless it is a code into a dictionary.
_TEXT = re.compile(r"(dictionary<values=)?(large_)?string", re.IGNORECASE)  # As Arrow or Polars prints the type.


def file_source(name: str, options: ReadOptions) -> Source:
    stream = open_stream(name)
    start = stream.sample()[:4]
    if start == b"PAR1":
        return ParquetSource(stream, options)
    if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return SheetSource(stream, options)
    return TextSource(stream, options)


class ParquetSource(Source):
    takes = ("skip", "keep")

    def __init__(self, stream: Stream, options: ReadOptions) -> None:
        self._stream, self.label, self._options = stream, stream.label, options
        with self._opened() as file:
            self._stored_names: list[str] = file.schema_arrow.names
            self._rows = file.metadata.num_rows
            texts = (k for k, kind in enumerate(file.schema_arrow.types) if _TEXT.match(str(kind)))
            self._labels = next(filter(self.can_read, texts), None)  # Reading every column of text would take too long.
            self._is_coded = self._labels is not None and _repeats_itself(file, self._stored_names[self._labels])
        self.names = [name.strip() for name in self._stored_names]
        self.size = max(stream.size or 0, 16 * self._rows)

    def can_read(self, position: int) -> bool:
        """Columns are fetched by their names."""
        return self._stored_names.count(self._stored_names[position]) == 1

    @contextmanager
    def _opened(self, as_dictionaries: Sequence[str] = ()) -> Iterator[Any]:
        import pyarrow as pa
        import pyarrow.parquet as pq

        try:
            try:
                file = pq.ParquetFile(
                    self._stream.path,
                    read_dictionary=[*as_dictionaries],
                    coerce_int96_timestamp_unit="us",
                    pre_buffer=False,
                    buffer_size=1 << 20,
                )
            except pa.ArrowNotImplementedError:
                file = _ByPolars(self._stream.path)
            yield file
        except (pa.ArrowException, OSError) as problem:
            raise DataError(f"Cannot read {self.label} as Parquet: {problem}", Spot(self.label)) from None

    def blocks(self, wanted: Wanted) -> Iterator[Block]:
        positions = [*dict.fromkeys([*wanted, *([] if self._labels is None else [self._labels])])]
        start, names = 0, [self._stored_names[position] for position in positions]
        with self._opened(as_dictionaries=names[len(wanted) :] if self._is_coded else ()) as file:
            batch: Any
            for batch in (
                file.iter_batches(PARQUET_ROWS, columns=names) if self._rows else [dict.fromkeys(names, np.empty(0))]
            ):
                end, account = start + len(batch[names[0]]), SkippedLines()
                lines: Any = range(start + 1, end + 1)
                if self._options.skip is not None and (skipped := self._options.skipped_among(lines)).any():
                    account.add("skip", self.place(lines[skipped.argmax()]), int(skipped.sum()))
                    batch, lines = batch.filter(~skipped), np.flatnonzero(~skipped) + lines.start
                cells = {position: batch[name] for position, name in zip(positions, names, strict=True)}
                labels = () if self._labels is None or not len(lines) else _labels_in(cells[self._labels], self._labels)
                yield self.block_at(lines, cells, end / self._rows if end else 1.0, account, labels)
                start = end


def _repeats_itself(file: Any, name: str) -> bool:
    """Such a column is read five times quicker as a dictionary, and any other five times slower."""
    if isinstance(file, _ByPolars) or not file.num_row_groups:
        return False
    group = file.metadata.row_group(0)
    chunks = (group.column(k) for k in range(group.num_columns))
    chunk = next(each for each in chunks if each.path_in_schema == name)
    return bool(chunk.total_uncompressed_size < _CODE_BYTES * chunk.num_values)


def _labels_in(column: Any, position: int) -> Iterator[Label]:
    """One search of all its letters clears most columns."""
    import pyarrow as pa
    import pyarrow.compute as pc

    column = column if isinstance(column, pa.Array) else column.cast(str).to_arrow()
    if not pa.types.is_dictionary(column.type):
        column = column.cast(pa.large_string())  # Arrow cannot search a string_view.
    letters = caseless(getattr(column, "dictionary", column).buffers()[2] or b"")
    ends = np.array([0, len(letters)], np.int64)
    whole = pa.LargeStringArray.from_buffers(1, pa.py_buffer(ends), pa.py_buffer(letters))  # pa.array imports pandas.
    if not pc.match_substring_regex(whole, "|".join(in_caseless_text()))[0].as_py():
        return
    coded = column.dictionary_encode()
    may_be_label = pc.match_substring_regex(coded.dictionary, in_one_line("\0"))
    if may_be_label.true_count:
        rows = pc.indices_nonzero(may_be_label.take(coded.indices))
        cells = ([text.strip()] for text in coded.dictionary.take(coded.indices.take(rows)).to_pylist())
        for label in labels_in(zip(rows.to_pylist(), cells, strict=True)):
            yield label._replace(column=position)


class _ByPolars:
    """Arrow cannot open a file with a column of Polars' own Int128. This has what is used of its ParquetFile."""

    def __init__(self, path: Any) -> None:
        import polars as pl

        require_polars("This Parquet file")
        self._scan, self.schema_arrow, self.metadata = pl.scan_parquet(path, glob=False), self, self
        schema = self._scan.collect_schema()
        self.names, self.types = schema.names(), schema.dtypes()
        self.num_rows = self._scan.select(pl.len()).collect().item()

    def iter_batches(self, rows: int, columns: list[str]) -> Any:
        return self._scan.select(columns).collect_batches(chunk_size=rows)
