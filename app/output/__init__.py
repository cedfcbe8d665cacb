"""A result, and the folder that it writes."""
