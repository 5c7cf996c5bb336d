"""A patient's timeline as text, JSON or an HTML page with plots."""
