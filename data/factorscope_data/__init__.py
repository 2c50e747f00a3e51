"""Where data comes from: the demo, named data sets and their downloads."""
