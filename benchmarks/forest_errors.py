"""The cross-validated error of a 500-tree forest beside ranger's, on the same splits."""

import harness
import numpy as np
from forest_peers import ranger

import jsig

REPEATS = 3

if __name__ == "__main__":
    print("| Data | jsig | ranger | Binomial standard error |\n|---|---|---|---|")
    for name in ("alon_colon", "west_breast", "khan_srbct"):
        x, labels = harness.expression(name)
        is_known = (labels != "non-SRBCT").to_numpy()
        x, y = x.to_numpy()[is_known], np.unique(labels[is_known], return_inverse=True)[1]
        result = jsig.cross_validate(jsig.forest(500), x, y, jsig.kfold(10, repeats=REPEATS))
        peer_error, _ = ranger(x, y, result.splits)
        noise = np.sqrt(max(peer_error, 1 / len(y)) * (1 - peer_error) / len(y))
        print(f"| {name} | {result.error:.3f} | {peer_error:.3f} | {noise:.3f} |", flush=True)
        if abs(result.error - peer_error) > noise:
            raise SystemExit("The errors differ by more than the noise of sampling.")
