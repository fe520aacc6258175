"""Finding the kernels of a file, and the reductions in their loops."""
