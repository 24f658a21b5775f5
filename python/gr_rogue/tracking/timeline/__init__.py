"""When each report was really made, and putting reports in that order."""
