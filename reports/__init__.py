"""Finished results become HTML. Nothing here computes a statistic."""
