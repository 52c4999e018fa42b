"""The term registry, and a module for each family of terms. Importing a family registers it."""
# ruff: noqa: F401

from tslm.terms import (
    arithmetic,
    categories,
    comparisons,
    dates,
    events,
    holidays,
    lags,
    learned,
    seasons,
    splines,
    trend,
)
