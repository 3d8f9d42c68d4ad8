"""The workers, servers and timing of `benchmarks.framework`."""
