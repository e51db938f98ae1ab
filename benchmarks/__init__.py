"""Timings of fewbits beside its peers. Run `python -m benchmarks --help`."""
