"""Compiling, comparing and timing kernels, for `bench` and `verify`."""
