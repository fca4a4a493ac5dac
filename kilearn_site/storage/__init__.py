"""The database as a whole: migrating, backing up, restoring and exporting it."""
