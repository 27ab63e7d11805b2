"""One validation, sharded over the devices of several processes. Every process runs this script.

Under SLURM, JAX finds the other processes itself:

    srun --nodes=4 --ntasks-per-node=1 python examples/many_hosts.py --checkpoint /shared/run

By hand, give each the address of process 0, the number of processes, and its own number:

    python examples/many_hosts.py --coordinator localhost:9876 --processes 2 --process 0 &
    python examples/many_hosts.py --coordinator localhost:9876 --processes 2 --process 1
"""

import argparse

import jax
import numpy as np

import jsig


def validate(genes=5000, repeats=20):
    """Each process must build the same data, learner and key."""
    y = np.repeat([0, 1], 30)
    x = np.random.default_rng(0).normal(size=(len(y), genes))
    x[:, :10] += y[:, None]
    return jsig.cross_validate(jsig.recipe("pam"), x, y, jsig.kfold(10, repeats=repeats), key=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--coordinator")
    parser.add_argument("--processes", type=int)
    parser.add_argument("--process", type=int)
    parser.add_argument("--checkpoint", help="a folder that all hosts share")
    parser.add_argument("--genes", type=int, default=5000)
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--out", help="write the held-out probabilities to this CSV file")
    given = parser.parse_args()

    # This must come before any other use of JAX.
    jax.distributed.initialize(
        given.coordinator,
        given.processes,
        given.process,
        coordinator_bind_address=given.coordinator,
    )
    with jsig.execution(checkpoint=given.checkpoint):
        result = validate(given.genes, given.repeats)
    if jax.process_index() == 0:
        print(f"{jax.device_count()} devices in {jax.process_count()} processes\n{result}")
        if given.out:
            result.probabilities.to_csv(given.out)
