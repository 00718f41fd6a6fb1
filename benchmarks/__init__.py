"""Every speed and memory target, measured beside its peer: `python -m benchmarks --help`."""
