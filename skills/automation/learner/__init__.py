"""Turns transcripts into project memory and proposed skills."""
