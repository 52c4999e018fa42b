"""From a request to forecasts, totals and paths, for a model of any family."""
