# SPDX-License-Identifier: MIT
"""
Users' key pairs. labgrid believes whatever name a client gives and shows everything to everyone,
so a lease's key is published only sealed, to the public key of the holder.
"""

import os
from pathlib import Path

from nacl.exceptions import CryptoError
from nacl.public import PrivateKey, PublicKey, SealedBox

from .errors import FarmError

_PRIVATE, _PUBLIC = "weir-identity-1", "weir-user-1"


def identity_file() -> Path:
    config = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    return Path(os.environ.get("WEIR_IDENTITY") or Path(config, "weir", "identity"))


def write_private(path: Path, text: str) -> None:
    """Never replaces a file."""
    with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text)


def _key_bytes(words: list[str], kind: str) -> bytes:
    if len(words) != 2 or words[0] != kind or len(words[1]) != 64:
        raise ValueError(f"expected {kind} and 64 hexadecimal digits")
    return bytes.fromhex(words[1])


def create_identity(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_private(path, f"{_PRIVATE} {bytes(PrivateKey.generate()).hex()}\n")


def read_identity(path: Path) -> PrivateKey:
    try:
        if path.stat().st_mode & 0o077:
            raise FarmError(f"{path} is open to other users: chmod 600 it")
        return PrivateKey(_key_bytes(path.read_text().split(), _PRIVATE))
    except FileNotFoundError:
        raise FarmError(f"{path} does not exist: make it with 'weir-farm identity'") from None
    except (OSError, ValueError) as error:
        raise FarmError(f"{path}: {error}") from error


def user_line(user: str, identity: PrivateKey) -> str:
    """What a board's list of users says of @user."""
    return f"{user} {_PUBLIC} {bytes(identity.public_key).hex()}"


def read_users(path: Path) -> dict[str, list[PublicKey]]:
    """A user may have several lines, such as one for each workstation."""
    users: dict[str, list[PublicKey]] = {}
    try:
        lines = path.read_text(errors="replace").splitlines()
    except OSError as error:
        raise FarmError(str(error)) from error
    for number, line in enumerate(lines, 1):
        if words := line.partition("#")[0].split():
            try:
                users.setdefault(words[0], []).append(PublicKey(_key_bytes(words[1:], _PUBLIC)))
            except ValueError as error:
                raise FarmError(f"{path}:{number}: after the name, {error}") from error
    return users


def seal(text: str, readers: list[PublicKey]) -> str:
    return " ".join(SealedBox(reader).encrypt(text.encode()).hex() for reader in readers)


def unseal(sealed: str, identity: PrivateKey) -> str | None:
    """None if @identity is not among the readers."""
    for box in sealed.split():
        try:
            return SealedBox(identity).decrypt(bytes.fromhex(box)).decode()
        except (CryptoError, ValueError):
            continue
    return None
