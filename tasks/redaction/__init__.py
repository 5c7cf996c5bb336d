"""Image-only copies of documents, without their identifiers."""
