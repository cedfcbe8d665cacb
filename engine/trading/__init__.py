"""Target weights become fills, equity and performance figures."""
