"""Puts text on pages, and knows nothing of medicine."""
