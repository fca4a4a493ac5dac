"""Makes a repeated submission find the first one, even when both arrive at the same moment.

The row has a `fingerprint` column, with a unique constraint on the rows that are still open.
"""

import hashlib
from collections.abc import Callable
from typing import TypeVar

from django.db import IntegrityError, transaction
from django.db.models import Model, QuerySet

Row = TypeVar("Row", bound=Model)


def make_fingerprint(*parts: object) -> str:
    """Fingerprints are stored, so each part needs a `repr` that never changes."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def save_or_find_duplicate(save: Callable[[], object], duplicates: QuerySet[Row]) -> Row | None:
    """Call `save`. If the constraint refuses, undo its writes and return the newest duplicate."""
    try:
        with transaction.atomic():
            save()
    except IntegrityError:
        if duplicate := duplicates.order_by("pk").last():
            return duplicate
        raise
    return None
