"""Regression with ARIMA errors, by exact maximum likelihood, for many series and candidates at once."""
