"""Model specifications, and their estimation on many windows at once."""
