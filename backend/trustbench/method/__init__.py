"""The rules behind every public figure, as pure functions. docs/ranking.md states them.

A run's figures make a device's vote, and votes make a platform's standing.
"""
