"""Reading pages once, and keeping what was read."""
