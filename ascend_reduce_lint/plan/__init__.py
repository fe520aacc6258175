"""Deciding: each finding gets a plan or a named refusal."""
