"""The stages of a document's way, a folder each: plain functions, and the Prefect tasks that run them."""
