"""Lab results, from tables and from sentences."""
