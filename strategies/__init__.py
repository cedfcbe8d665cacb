"""Forecasters, and the rules that turn forecasts into positions."""
