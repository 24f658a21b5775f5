"""What each listener gets wrong and covers, and which observations are one transmission."""
