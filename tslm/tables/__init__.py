"""The tables and the report, for a model of any family."""
