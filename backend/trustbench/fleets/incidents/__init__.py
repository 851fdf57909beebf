"""Incidents and baselines, from the first slow run to the last decision."""
