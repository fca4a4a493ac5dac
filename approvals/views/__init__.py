"""The inbox and the review screen."""
