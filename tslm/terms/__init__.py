"""The term registry, and a module for each family of terms. Importing a family registers it."""

from tslm.terms import arithmetic, categories, comparisons, dates, events, lags, learned, seasons, trend

__all__ = ["arithmetic", "categories", "comparisons", "dates", "events", "lags", "learned", "seasons", "trend"]
