"""The test editor: its forms, and trying a test before it is saved."""
