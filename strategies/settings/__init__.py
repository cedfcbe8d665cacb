"""The scenario's [[models]] tables. Light to import."""
