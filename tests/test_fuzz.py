from fuzz import attempt


def test_damaged_models_and_files_get_a_result_or_a_refusal(tmp_path):
    assert {attempt(seed, tmp_path) for seed in range(300)} == {True, False}
