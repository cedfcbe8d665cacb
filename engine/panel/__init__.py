"""Every symbol's bars in one value, with membership and outside series."""
