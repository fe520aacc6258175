"""Proving fixes on the user's own kernels."""
