"""The limits of the model language. They keep every refusal quick."""

CHARACTERS = 10_000
NESTING = 50
COEFFICIENTS = 200
EXPONENT = 100
NUMBER_BITS = 4_000
