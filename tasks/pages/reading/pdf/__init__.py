"""PDF files: opening, checking, drawing, and judging the text layer."""
