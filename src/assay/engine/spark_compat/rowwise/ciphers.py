"""AES, in the modes and the layout that Spark has: the initialization vector comes first."""

import os
from functools import lru_cache

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_BLOCK = 16
_PADDINGS = {"ECB": "PKCS", "CBC": "PKCS", "GCM": "NONE"}
_IV_BYTES = {"ECB": 0, "CBC": 16, "GCM": 12}


def encrypt(plain: bytes, key: bytes, mode: str, padding: str, iv: bytes, aad: bytes) -> bytes:
    mode = _checked(key, mode, padding, aad)
    iv = iv or os.urandom(_IV_BYTES[mode])
    if len(iv) != _IV_BYTES[mode]:
        raise ValueError(f"[INVALID_PARAMETER_VALUE] {mode} takes {_IV_BYTES[mode]} bytes of IV.")
    if mode == "GCM":
        return iv + _gcm(key).encrypt(iv, plain, aad)
    missing = _BLOCK - len(plain) % _BLOCK
    return iv + _blocks(key, iv).encryptor().update(plain + bytes([missing]) * missing)


def decrypt(secret: bytes, key: bytes, mode: str, padding: str, aad: bytes) -> bytes:
    mode = _checked(key, mode, padding, b"" if mode.upper() == "ECB" else aad)  # as Spark does
    iv, body = secret[: _IV_BYTES[mode]], secret[_IV_BYTES[mode] :]
    if len(iv) != _IV_BYTES[mode]:
        raise _undecipherable()
    if mode == "GCM":
        try:
            return _gcm(key).decrypt(iv, body, aad)
        except InvalidTag:
            raise _undecipherable() from None
    if not body:
        return b""
    padded = _blocks(key, iv).decryptor().update(body)
    added = padded[-1] if len(padded) == len(body) else 0
    if not 0 < added <= _BLOCK or not padded.endswith(bytes([added]) * added):
        raise _undecipherable()
    return padded[:-added]


def try_decrypt(secret: bytes, key: bytes, mode: str, padding: str, aad: bytes) -> bytes | None:
    try:
        return decrypt(secret, key, mode, padding, aad)
    except ValueError:
        return None


def _checked(key: bytes, mode: str, padding: str, aad: bytes) -> str:
    mode = mode.upper()
    if len(key) not in (16, 24, 32):
        raise ValueError(f"[INVALID_PARAMETER_VALUE] A key has {len(key)} bytes, not 16, 24 or 32.")
    if mode not in _PADDINGS or padding.upper() not in ("DEFAULT", _PADDINGS[mode]):
        raise ValueError(f"[UNSUPPORTED_FEATURE] AES has no mode {mode} with padding {padding}.")
    if aad and mode != "GCM":
        raise ValueError(f"[UNSUPPORTED_FEATURE] {mode} takes no additional authenticated data.")
    return mode


@lru_cache(maxsize=16)
def _gcm(key: bytes) -> AESGCM:
    return AESGCM(key)


def _blocks(key: bytes, iv: bytes) -> Cipher[modes.CBC | modes.ECB]:
    return Cipher(algorithms.AES(key), modes.CBC(iv) if iv else modes.ECB())


def _undecipherable() -> ValueError:
    return ValueError("[INVALID_PARAMETER_VALUE] A value was not encrypted with this key and mode.")
