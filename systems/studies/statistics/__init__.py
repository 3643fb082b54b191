"""Percentiles, means and comparisons, with confidence intervals."""
