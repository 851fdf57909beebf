"""Boards and comparisons as they were when somebody cited them."""
