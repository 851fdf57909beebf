"""The metrics that trustbench knows, and the series that their parameters make."""

from trustbench.catalog.metrics import Metric, Subject, Suite, floors, metric, metrics
from trustbench.catalog.series import Series
from trustbench.problems import CatalogError

__all__ = ["CatalogError", "Metric", "Series", "Subject", "Suite", "floors", "metric", "metrics"]
