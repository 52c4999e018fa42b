"""Times as integers: how they are held and written, which of them can occur, and what seasons and spans mean."""
