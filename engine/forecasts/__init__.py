"""The table of forecasts and signals, and the stages that add to it."""
