"""Plain implementations, written as a careful user would, for the benchmarks to beat."""
