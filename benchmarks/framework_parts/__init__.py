"""The workers, servers and stopwatch of `benchmarks.framework`."""
