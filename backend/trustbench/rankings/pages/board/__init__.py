"""A leaderboard."""
