"""Files, DataFrames and tickers become checked, adjusted price histories."""
