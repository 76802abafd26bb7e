"""A query as a dbt model, which is a Jinja template."""

from jinja2 import Environment

from lsqsym.codegen.sql.printing import quoted

TABLE = "\0"  # Holds the table's place in a query. No name or comment can have this character.


def as_model(query: str, table: str) -> str:
    """Every tag of Jinja opens with a brace, so with those escaped, the `ref` is all that dbt evaluates."""
    escaped = query.replace("{", "{{ '{' }}")
    return escaped.replace(TABLE, f"{{{{ ref({table!r}) }}}}")


def compiled(model: str) -> str:
    """The query that dbt makes of a model, if each `ref` is a table of that name."""
    return Environment().from_string(model).render(ref=quoted)
