"""The scenario's tables. Light to import, so that a mistyped key fails at once."""
