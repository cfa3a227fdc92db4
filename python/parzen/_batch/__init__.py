"""Many 1-D estimates at once."""
