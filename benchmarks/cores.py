"""The nested benchmarks on one core and on two, in processes that are confined to those cores."""

import os

import harness
import nested_discriminants
import nested_standard

SCRIPTS = {
    "dlda": nested_discriminants,
    "pam": nested_discriminants,
    "svm": nested_standard,
    "knn": nested_standard,
    "ridge": nested_standard,
}


def seconds_on(cores, name, x, y):
    everywhere = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(everywhere)[:cores])  # the fresh process inherits it
    try:
        return harness.measure(SCRIPTS[name].validate, name, x, y, calls=3).warm
    finally:
        os.sched_setaffinity(0, everywhere)


if __name__ == "__main__":
    data = harness.veer()
    print(harness.table_head(["Learner", "One core (s)", "Two cores (s)", "Ratio"]))
    for name in SCRIPTS:
        one, two = (seconds_on(cores, name, *data) for cores in (1, 2))
        print(harness.table_row([name, f"{one:.2f}", f"{two:.2f}", f"{one / two:.2f}"]), flush=True)
    print(f"\n{harness.hardware()}")
