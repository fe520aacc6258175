"""How large a kernel's tiles are, and whether they fit the unified buffer."""
