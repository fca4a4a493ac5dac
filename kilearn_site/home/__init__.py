"""The first page: what repeated mistakes cost, what needs me now, and what changed this week."""
