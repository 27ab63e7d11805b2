from examples import external_validation, spectra_signature


def test_a_signature_from_one_laboratory_holds_in_another(shared_data):
    result = external_validation.main(shared_data / "expression")
    assert result.n_patients == 34 and round(34 * result.error) <= 4


def test_one_raw_spectrum_is_classified_from_the_saved_signature(capsys):
    probabilities = spectra_signature.main()
    assert probabilities.index.tolist() == ["s041"]
    assert f"is a {probabilities.iloc[0].idxmax()}." in capsys.readouterr().out
