"""Regression for counts, with a log link."""
