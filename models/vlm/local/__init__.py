"""Models in this process, on torch and transformers."""
