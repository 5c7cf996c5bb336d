"""Quality: the Great Expectations gate, and the measures."""
