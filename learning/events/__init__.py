"""Writing events. New ones enter through `ingest`; the other modules change stored ones."""
