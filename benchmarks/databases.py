"""The SQL target in DuckDB, against fetching the rows to fit them in Python."""

import duckdb
import numpy as np
from timing import against, best, shown, table

import lsqsym

ROWS = 10_000_000
CASES = [("Noisy", None, 1), ("Nearly perfect", None, 1e-9), ("Noisy, in 1,000 groups", "sensor", 1)]


def cubic(database, by, noise):
    database.execute(
        f"CREATE OR REPLACE TABLE readings AS SELECT sensor, x, 1 + x - x*x*x/50 + {noise} * random() AS y "
        f"FROM (SELECT range % 1000 AS sensor, 10 * random() AS x FROM range({ROWS}))"
    )
    query = lsqsym.generate("y = [poly(x, 3)]", "sql", table="readings", by=by)

    def fetched():
        columns = database.execute(f"SELECT x, y{', sensor' if by else ''} FROM readings").fetchnumpy()
        if not by:
            return np.polyfit(columns["x"], columns["y"], 3)
        groups = np.split(np.argsort(columns[by], kind="stable"), np.bincount(columns[by]).cumsum()[:-1])
        return [np.polyfit(columns["x"][rows], columns["y"][rows], 3) for rows in groups]

    peer = best(fetched)
    return shown(peer), against(peer, best(lambda: database.execute(query).fetchall(), 2))


def main():
    with duckdb.connect() as database:
        table(
            f"A cubic on {ROWS:,} rows in DuckDB",
            ["Data", "Fetch, then `np.polyfit`", "The query"],
            ((label, *cubic(database, by, noise)) for label, by, noise in CASES),
        )


if __name__ == "__main__":
    main()
