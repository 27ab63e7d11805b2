"""How closely jsig's logistic paths match glmnet's on colon, Golub and SRBCT.

Both solutions are put into one objective, written here in NumPy. Needs R with glmnet and jsonlite.
"""

import harness
import jax
import numpy as np
from scipy.special import log_softmax

import jsig

L1_SHARES = [1.0, 0.5, 0.0]
LIMITS = {"float64": 1e-6, "float32": 1e-4}
# A gene is at the boundary if its standardized coefficient is below this in the fit that has it.
BOUNDARY = 0.01


def data_sets():
    x, y = harness.expression("alon_colon")
    yield "colon", np.log2(x.to_numpy()), (y == "tumor").to_numpy(int)
    yield "Golub", *harness.golub()
    x, y = harness.expression("khan_srbct")
    known = (y != "non-SRBCT").to_numpy()
    yield "SRBCT", x.to_numpy()[known], np.unique(y[known], return_inverse=True)[1]


def unpacked(path, width):
    """Slopes as (penalties, classes, features) and intercepts as (penalties, classes)."""
    slopes = np.zeros((len(path["penalty"]), len(path["slopes"]), width))
    for row, cells in enumerate(path["slopes"]):
        slopes[np.array(cells["j"]) - 1, row, np.array(cells["i"]) - 1] = cells["x"]
    return slopes, np.array(path["intercepts"]).T


def objective(x, y, slopes, intercepts, penalty, share):
    scores = slopes @ x.T + intercepts[..., None]
    if scores.shape[1] == 1:
        scores = np.concatenate([0 * scores, scores], axis=1)
    loss = -log_softmax(scores, axis=1)[:, y, np.arange(len(y))].mean(axis=1)
    scaled = slopes * x.std(axis=0)
    size = share * np.abs(scaled) + (1 - share) * scaled**2 / 2
    return loss + penalty * size.sum(axis=(1, 2))


@jax.jit(static_argnames=("n_classes", "is_ridge"))
def path(x, y, penalties, share, n_classes, is_ridge):
    def at(penalty):
        learner = jsig.ridge(penalty) if is_ridge else jsig.elastic_net(penalty, share)
        return jsig.fit(learner, x, y, n_classes=n_classes).params

    return jax.vmap(at)(penalties)


def compare(x, y, theirs, share):
    penalty = np.array(theirs["penalty"])
    reference = unpacked(theirs, x.shape[1])
    found = jax.device_get(path(x, y, penalty, share, int(y.max()) + 1, share == 0))
    slopes, centre, intercepts = (np.asarray(part, float) for part in found.linear)
    intercepts = intercepts[:, -slopes.shape[1] :] - np.einsum("mkp,mp->mk", slopes, centre)
    ours, peer = (
        objective(x, y, *fit, penalty, share) for fit in [(slopes, intercepts), reference]
    )

    # Copies of one gene can share their weight in any way, so they count as one gene.
    first_copy = np.unique(x, axis=1, return_inverse=True)[1]
    sizes = np.zeros((2, x.shape[1], len(penalty)))
    for size, own in zip(sizes, [slopes, reference[0]], strict=True):
        np.add.at(size, first_copy, np.abs(own).max(axis=1).T * x.std(axis=0)[:, None])
    disputed = sizes.max(axis=0)[(sizes[0] > 0) != (sizes[1] > 0)]
    # glmnet's first ridge fit is the empty model, which belongs to an infinite penalty.
    gaps = (ours / peer - 1)[1 if share == 0 else 0 :]
    return np.abs(gaps).max(), disputed.max(initial=0), found.converged.all()


def main():
    print("| Data | L1 share | Precision | Largest gap in the objective | Largest disputed gene |")
    print("|---|---|---|---|---|")
    agrees = True
    for name, x, y in data_sets():
        x = x.astype(float)
        options = {"weight": np.ones(len(y)), "standardize": True, "penalties": 100}
        paths = harness.run_r("glmnet_path.R", x=x, y=y, alpha=L1_SHARES, **options)
        for share, theirs in zip(L1_SHARES, paths, strict=True):
            for precision, limit in LIMITS.items():
                with jax.enable_x64(precision == "float64"):
                    gap, disputed, converged = compare(x, y, theirs, share)
                agrees &= converged and gap < limit and disputed < BOUNDARY
                note = "" if converged else ", NOT CONVERGED"
                print(f"| {name} | {share:g} | {precision} | {gap:.0e}{note} | {disputed:.0e} |")
    if not agrees:
        raise SystemExit("The paths disagree.")


if __name__ == "__main__":
    main()
