"""What keys and links share: a secret that is shown once."""

import hashlib
import secrets


def new_token() -> str:
    return secrets.token_hex(24)


def token_hash(token: str) -> str:
    """A token is too random to guess, so a slow hash would add nothing."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
