"""What `kilearn eval` does: evaluate a skill or a folder of changes, and report the results."""
