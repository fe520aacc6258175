"""The reference benchmarks."""
