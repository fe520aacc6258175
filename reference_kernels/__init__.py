"""Kernels as users write them. docs/bench.md says what a file here must define."""
