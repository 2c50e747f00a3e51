"""Metrics on held-out events, and whether a difference between them is more than noise."""
