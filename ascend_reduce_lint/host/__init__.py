"""Launches and sizes in the host code."""
