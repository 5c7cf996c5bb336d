"""What the flows share: requests, task runners, batches, summaries and metrics."""
