"""Forecasts and portfolios become tests and a verdict."""
