"""Telling people and their tools about a site: sentences through Apprise, and its state to Home Assistant."""
