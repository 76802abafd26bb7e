"""The limits of the model language. They keep every refusal quick."""

CHARACTERS = 10_000
NESTING = 50
COEFFICIENTS = 200
NAMED_LEVELS = 1_000  # In all the constraints together. They are solved for as one dense system.
LAG = 1_000_000  # In rows.
EXPONENT = 100
POWER = EXPONENT * NESTING  # Exponents add up where brackets are multiplied out, as in (a + b*x^60)*x^60.
NUMBER_BITS = 4_000
