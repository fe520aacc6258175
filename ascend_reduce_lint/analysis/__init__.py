"""What the values of a kernel mean: accumulators, strips, padding and signs."""
