"""What to expect and to hold next, and the record of what was said."""
