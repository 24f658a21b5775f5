"""From scores and statuses to incidents: the rules that the hub and the Rogue Detector block share."""
