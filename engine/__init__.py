"""Prices, the walk, portfolios and evidence. Knows models only through `walk.protocol`."""
