"""Scripts that measure the product. docs/figures.md gives their results."""
