"""What every app's pages are built on."""
