"""What kilearn proposes by itself: repairs, rollbacks and learned skills."""
