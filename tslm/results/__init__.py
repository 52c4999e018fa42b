"""What is computed from fits and forecasts: tables, reports, accuracy, diagnostics and choices."""
