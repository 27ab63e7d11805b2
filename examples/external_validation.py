"""Train on one laboratory's prostate tumours, and validate on another's.

python examples/external_validation.py FOLDER

FOLDER holds singh_prostate/ (Singh et al. 2002) and welsh_prostate/ (Welsh et al. 2001), each with
expression.tsv.gz and samples.tsv. They are `prostate.train` and `prostate.test` of the R package
SIS. Welsh's arrays are about 13 times brighter.
"""

import argparse
import tempfile
from pathlib import Path

import jsig

# Chosen before Welsh's labels were used. Each array first takes the training arrays' distribution,
# so that the customary floor and ceiling mean the same in any laboratory. Then the default learner.
LEARNER = jsig.chain(
    jsig.quantile_normalize(), jsig.clip(10, 16000), jsig.log(), jsig.recipe("pam")
)


def cohort(folder):
    return jsig.read(folder / "expression.tsv.gz", samples=folder / "samples.tsv")


def main(folder):
    with tempfile.TemporaryDirectory() as post:
        file = Path(post, "prostate.jsig")
        jsig.save(jsig.fit(LEARNER, *cohort(folder / "singh_prostate"), positive="tumor"), file)
        # The second laboratory has this file and its own arrays, and nothing else.
        signature = jsig.load(file)
    result = jsig.evaluate(signature, *cohort(folder / "welsh_prostate"))
    print(signature, result, sep="\n\n")
    return result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    main(parser.parse_args().folder)
