"""Erasure and retention. They span every app, so they sit above them all."""
