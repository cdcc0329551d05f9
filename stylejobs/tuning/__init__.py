"""A sweep's space, trials and summary. Nothing here needs Ray."""
