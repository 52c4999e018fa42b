"""Speed and memory, measured beside the alternatives. Run `python -m benchmarks --help`."""
