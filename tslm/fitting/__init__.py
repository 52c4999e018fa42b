"""Fit models of any family to a frame, use them on another, and choose among them."""
