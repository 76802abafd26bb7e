"""How sure a fit is: its errors, tests, statistics and diagnostics."""
