"""Errors, limits, files and arrays, which every other part uses."""
