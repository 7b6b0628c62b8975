"""Speed as ratios to peers timed in the same run. Start with `python -m benchmarks --help`."""
