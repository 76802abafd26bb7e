"""The three databases that a query must run in, behind one function."""

import os
import sqlite3
from contextlib import closing

import pytest

DATABASES = ["duckdb", "sqlite", "postgres"]


def connect(name):
    """PostgreSQL is the server that `.ci/postgres` starts."""
    if name == "sqlite":
        return sqlite3.connect(":memory:")
    if name == "duckdb":
        return pytest.importorskip("duckdb").connect(config={"threads": 1})
    if "LSQSYM_POSTGRES" not in os.environ:
        pytest.skip("LSQSYM_POSTGRES is unset: source .ci/postgres")
    return pytest.importorskip("psycopg").connect(os.environ["LSQSYM_POSTGRES"], autocommit=True)


@pytest.fixture(scope="module", params=DATABASES)
def database(request):
    with closing(connect(request.param)) as connection:
        yield Database(request.param, connection)


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def literal(value):
    if value is None:
        return "NULL"
    return "'" + str(value).replace("'", "''") + "'"


class Database:
    def __init__(self, name, connection):
        self.name, self.connection = name, connection

    def run(self, query, columns, types=(), table="data", in_view=False):
        """The query's rows as dictionaries, on a table of these columns. They are doubles unless `types` says not."""
        execute, table = self.connection.execute, quoted(table)
        declared = (f"{quoted(name)} {dict(types).get(name, 'DOUBLE PRECISION')}" for name in columns)
        values = (column.tolist() if hasattr(column, "tolist") else column for column in columns.values())
        execute(f"CREATE TEMPORARY TABLE {table} ({', '.join(declared)})")
        try:
            self._insert(table, [*zip(*values, strict=True)], len(columns))
            if in_view:  # As dbt runs a model. For SQLite, it leaves the brackets out.
                body = query if self.name == "sqlite" else f"(\n{query}\n)"
                execute(f"CREATE TEMPORARY VIEW model AS {body}")
            cursor = execute("SELECT * FROM model" if in_view else query)
            return [dict(zip((each[0] for each in cursor.description), row, strict=True)) for row in cursor.fetchall()]
        finally:
            if in_view:
                execute("DROP VIEW IF EXISTS model")
            execute(f"DROP TABLE {table}")

    def _insert(self, table, rows, width):
        if self.name == "sqlite":  # It can misread the last digit of a number in text.
            self.connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * width)})", rows)
        elif rows:
            values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
            self.connection.execute(f"INSERT INTO {table} VALUES {values}")
