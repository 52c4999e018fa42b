"""Linear regression: `TSLM`, and the searches for its predictors."""
