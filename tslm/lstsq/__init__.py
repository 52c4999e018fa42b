"""Batched least squares, on numpy alone: reduce the rows to a triangle, then solve it as `lm` does."""
