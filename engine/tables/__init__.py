"""Files and DataFrames become tables of dates, labels and numbers."""
