"""Scores an engine against a site's labels, and compares two lakes."""
