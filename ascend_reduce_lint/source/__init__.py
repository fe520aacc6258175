"""Text, positions, modules and imports; reading and writing files."""
