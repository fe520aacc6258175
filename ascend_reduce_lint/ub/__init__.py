"""How much of the unified buffer a kernel takes."""
