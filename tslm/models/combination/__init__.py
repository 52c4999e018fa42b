"""Weighted means of other models' forecasts."""
