"""Summaries' ids are hashes of what they describe, so neither ingest nor advice looks one up."""

from hashlib import blake2b


def hashed_id(text: str) -> int:
    """62 bits: positive in a signed 64-bit column, with room above for the column's sequence."""
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest()) >> 2


def signature_id(project_id: int, signature_key: str, intent_class: str) -> int:
    return hashed_id(f"{project_id}\0{signature_key}\0{intent_class}")


def pattern_id(project_id: int, fingerprint: str) -> int:
    return hashed_id(f"{project_id}\0{fingerprint}")
