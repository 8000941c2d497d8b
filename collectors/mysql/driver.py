"""PyMySQL, without the cryptography package until a login needs it.

Only a first login over TCP without TLS does, and loading it takes a tenth of dbtop's time to start and of its memory.
"""

import sys
from importlib import import_module, reload

__all__ = ["COMMAND", "CR", "ER", "pymysql"]

_is_hidden = sys.modules.setdefault("cryptography", None) is None  # type: ignore[arg-type]
import pymysql  # noqa: E402
from pymysql.constants import COMMAND, CR, ER  # noqa: E402


def _encrypt(password: bytes, salt: bytes, public_key: bytes) -> object:
    return reload(_logins).sha2_rsa_encrypt(password, salt, public_key)


if _is_hidden:
    del sys.modules["cryptography"]
    _logins = import_module("pymysql._auth")
    vars(_logins)["sha2_rsa_encrypt"] = _encrypt
