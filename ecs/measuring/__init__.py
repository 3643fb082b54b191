"""What a world does at the two ends of a step in order to measure: resetting resources, and recording histories."""
