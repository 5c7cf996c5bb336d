"""The child processes that run the stages, and can be killed."""
