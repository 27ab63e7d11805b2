import spectra
from examples import external_validation, spectra_signature


def test_a_signature_from_one_laboratory_holds_in_another(shared_data):
    result = external_validation.main(shared_data / "expression")
    assert result.n_patients == 34 and round(34 * result.error) <= 4


def test_raw_spectra_are_classified_from_the_saved_signature():
    truth = spectra.simulate(50, n_peaks=40, mz_range=(2000, 5000)).labels[40:]
    assert (spectra_signature.main().idxmax(axis=1) == truth).sum() >= 9
