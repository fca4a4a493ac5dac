"""Times every page, API call, command, hook and importer on a small and a large database."""
