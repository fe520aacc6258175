"""Showing findings."""
