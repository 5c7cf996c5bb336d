"""A person's decisions on doubtful values: their log, spot checks, and how decisions reach the rows and chunks."""
