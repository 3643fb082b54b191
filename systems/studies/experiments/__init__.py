"""What a study runs, and how that is identified and sent to a worker."""
