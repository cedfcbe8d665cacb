"""The tests that every run applies to users' code."""
