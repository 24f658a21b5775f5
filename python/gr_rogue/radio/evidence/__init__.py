"""What is kept of bursts for people to look at: clips, annotations and pictures."""
