"""Laying a plan into the user's text."""
