"""One module for each family. It holds the profile as `FAMILY`, and the parser."""
