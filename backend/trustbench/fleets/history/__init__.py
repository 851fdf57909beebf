"""What a fleet keeps of its runs, and the arrays that detection reads."""
