"""A panel becomes one model's features and labels."""
