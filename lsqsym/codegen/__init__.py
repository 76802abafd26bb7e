"""Normal equations → a target-neutral plan → source. Loads and checks that source."""

from lsqsym.codegen.generate import Generated, generate, load
from lsqsym.codegen.plan import Plan, plan_of
from lsqsym.codegen.targets import Options

__all__ = ["Generated", "Options", "Plan", "generate", "load", "plan_of"]
