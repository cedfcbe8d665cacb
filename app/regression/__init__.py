"""Saved scenarios as regression tests."""
