"""The stages of a study, in order, and its audit."""
