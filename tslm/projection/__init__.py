"""From a fitted model to forecasts, totals and simulated paths."""
