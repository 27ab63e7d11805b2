"""Small versions of benchmarks/lcms_register.py."""

import numpy as np

import jsig
import spectra


def test_compounds_are_registered_and_gaps_are_filled(benchmark):
    truth = spectra.simulate_runs(18, n_compounds=80, seconds=300, seed=2)
    found = benchmark.register_and_gaps(truth, 12)
    assert found["registered"] >= 0.95 and found["false"] < 0.05
    assert found["gaps"] > 0.03 and found["filled: error"] < 0.12
    assert found["detected: error"] < 0.04 and found["absent: 90%"] < 0.01


def test_pooled_qc_runs_remove_fading(benchmark):
    choices = {"n_compounds": 30, "seconds": 200, "dropouts": 0, "fading": 0.7, "qc_every": 3}
    scatter = benchmark.drift_errors(spectra.simulate_runs(12, seed=3, **choices))
    assert scatter["corrected"] < 0.06 < 0.12 < scatter["plain"]


def test_validation_finds_the_markers_and_nothing_in_null_classes(study):
    learner = jsig.chain(jsig.clip(1e3), jsig.log(), jsig.top_k("t", k=2), jsig.dlda())
    source = spectra.source(study.runs, spectra.RunSettings())

    def validate(labels):
        return jsig.cross_validate(learner, source, labels, jsig.kfold(3), positive="case")

    result = validate(study.labels)
    assert result.error == 0
    chosen = result.selection_frequency[lambda share: share == 1].index
    markers = study.compounds.mz[study.compounds.marker]
    found = sorted(float(name.split("+")[0]) for name in chosen)
    np.testing.assert_allclose(found, sorted(markers), rtol=1e-5)

    random = np.random.default_rng(0)
    nulls = (study.labels.set_axis(random.permutation(source.samples)) for _ in range(8))
    errors = [validate(y).error for y in nulls]
    assert 0.35 < np.mean(errors) < 0.7
