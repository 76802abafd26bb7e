"""Telling kinds of file apart by their first bytes, and Parquet."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from lsqsym.forking import require_polars
from lsqsym.tables.account import SkippedLines
from lsqsym.tables.faults import DataError, Spot
from lsqsym.tables.labels import MAY_HOLD_LABEL, Label, labels_in
from lsqsym.tables.options import ReadOptions
from lsqsym.tables.sheets import SheetSource
from lsqsym.tables.source import Block, Source, Wanted
from lsqsym.tables.streams import Stream, open_stream
from lsqsym.tables.text import TextSource

PARQUET_ROWS = 1 << 18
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
            self._stored_names, self._rows = file.schema_arrow.names, file.metadata.num_rows
            texts = (k for k, kind in enumerate(file.schema_arrow.types) if _TEXT.match(str(kind)))
            self._labels = next(texts, None)  # Reading every column of text would take too long.
        self.names = [name.strip() for name in self._stored_names]
        self.size = max(stream.size or 0, 16 * self._rows)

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
        with self._opened(as_dictionaries=names[len(wanted) :]) as file:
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


def _labels_in(texts: Any, column: int) -> Iterator[Label]:
    """Each distinct text is looked at once."""
    import pyarrow as pa
    import pyarrow.compute as pc

    coded = (texts if isinstance(texts, pa.Array) else texts.cast(str).to_arrow()).dictionary_encode()
    distinct = coded.dictionary.cast(pa.large_string())
    codes = pc.indices_nonzero(pc.match_substring_regex(distinct, MAY_HOLD_LABEL)).to_pylist()
    found = {label.row: label.text for label in labels_in((code, [distinct[code].as_py().strip()]) for code in codes)}
    if found:
        indices = coded.indices.fill_null(-1).to_numpy()
        for row in np.flatnonzero(np.isin(indices, [*found])).tolist():
            yield Label(row, column, found[indices[row]])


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
