"""A few subjects side by side."""
