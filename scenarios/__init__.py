"""The shipped scenarios and their prices."""
