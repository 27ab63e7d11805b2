"""Running fits: programs and their cache, batches, threads, devices, checkpoints."""
