"""Turns the page readings of a document into its rows."""
