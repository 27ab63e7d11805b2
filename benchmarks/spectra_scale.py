"""Time and peak memory of `jsig features` on 5,000 and 50,000 Bruker files of 23,000 points.

The 303 files of mouse_sepsis are listed over and over, and each is read and processed every time.
Further arguments, such as `--preset weis`, go to the command.
"""

import os
import sys
import tempfile

import harness
from spectra_peer import jsig_features, write_copies

if __name__ == "__main__":
    print(harness.table_head(["Spectra", "Wall (s)", "CPU (s)", "Peak (MiB)"]))
    with tempfile.TemporaryDirectory() as folder:
        jsig_features(write_copies(303, folder), os.devnull, *sys.argv[1:])  # compiles
        for count in (5_000, 50_000):
            cost = jsig_features(write_copies(count, folder), os.devnull, *sys.argv[1:])
            print(harness.table_row([f"{count:,}", *(f"{own:,.0f}" for own in cost)]), flush=True)
    print(f"\n{harness.hardware()}")
