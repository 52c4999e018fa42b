"""Exponential smoothing, as state space models with a single source of error."""
