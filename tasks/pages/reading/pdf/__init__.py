"""Opens, checks and draws PDF files, and judges their text layers."""
