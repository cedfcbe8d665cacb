"""Price histories become a table of forecasts, each made from the past alone."""
