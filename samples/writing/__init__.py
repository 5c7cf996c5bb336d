"""Writes the parts of a record, and labels each as it is written."""
