"""Who is in a fleet: tokens, joining and leaving, and the admission of runs."""
