"""Who is asking: people, keys, projects, and signing in."""
