"""What a kernel computes: its values, with their shapes, dtypes and uses."""
