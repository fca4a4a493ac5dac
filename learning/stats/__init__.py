"""Keeps the statistics in step with the events.

Each summary adds events up in memory, then writes once per row. Every writer takes its rows in one
order (events, signatures, patterns, tallies, fixes, counts; sorted within each), so that two
batches on PostgreSQL wait for each other and never deadlock.
"""
