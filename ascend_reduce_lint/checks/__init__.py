"""Rules that report a bug and rewrite nothing."""
