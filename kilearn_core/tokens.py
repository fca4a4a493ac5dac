"""Random secrets, of which only a digest is stored."""

import hashlib

from django.utils.crypto import get_random_string, salted_hmac


def new_token(prefix: str = "") -> str:
    return prefix + get_random_string(40)


def derive_token(prefix: str, seed: str) -> str:
    """The same token for the same seed. Computing it also takes the server's secret key."""
    return prefix + salted_hmac("kilearn.token", seed, algorithm="sha256").hexdigest()[:40]


def digest_token(token: str) -> str:
    # 160 random bits cannot be guessed, so a slow password hash would only slow every request.
    return hashlib.sha256(token.encode()).hexdigest()
