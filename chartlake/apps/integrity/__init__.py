"""Checks a lake, repairs it, and follows a source that has moved."""
