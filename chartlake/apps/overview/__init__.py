"""Summaries of a lake and of its documents, for an operator."""
