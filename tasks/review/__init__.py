"""A person's decisions on doubtful values: the queue, the checks on a correction, and how decisions reach the rows."""
