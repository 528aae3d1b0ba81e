"""The metrics: a file for each, or for a few that share their work."""
