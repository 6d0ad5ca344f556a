"""Speed and memory against their targets. `python -m benchmarks --help` lists the benchmarks."""
