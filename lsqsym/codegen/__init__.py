"""Normal equations → a target-neutral plan → source. Loads and checks that source."""

from lsqsym.codegen.generate import Generated, generate, linked_source, load
from lsqsym.codegen.plan import Plan, plan_of
from lsqsym.codegen.targets import Options

__all__ = ["Generated", "Options", "Plan", "generate", "linked_source", "load", "plan_of"]
