"""Loads Django in a new process."""

import gc


def setup_django() -> None:
    """What it loads stays until the exit, so the garbage collector need never look at it."""
    gc.disable()
    try:
        import django

        django.setup()
    finally:
        gc.freeze()
        gc.set_threshold(10_000)  # At the usual 700, collecting adds a sixth to later imports.
        gc.enable()
