import pytest
from fuzz import attempt


@pytest.mark.parametrize("name", ["models", "options", "tables", "damaged-fits"])
def test_damaged_input_gets_a_result_or_a_refusal(name, tmp_path):
    assert {attempt(name, seed, tmp_path) for seed in range(100)} == {True, False}
