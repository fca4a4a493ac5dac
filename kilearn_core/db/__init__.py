"""Plain SQL, batching, and the SQLite backend."""
