"""From a formula and training data to bound terms, which give their columns for any times."""
