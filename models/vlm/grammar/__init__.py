"""The notations that several families write in. Nothing here evaluates model output, and unknown markup stays text."""
