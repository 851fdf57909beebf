"""What each page of the dashboard is answered with. None imports another."""
