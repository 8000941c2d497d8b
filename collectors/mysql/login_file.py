""".mylogin.cnf, as mysql_config_editor writes it."""

import os
import stat

from ...model.errors import DbtopError

_KEY_AT, _RECORDS_AT = 4, 24
_LARGEST_FILE = 1 << 20


def login_file_path() -> str:
    return os.environ.get("MYSQL_TEST_LOGIN_FILE") or os.path.expanduser("~/.mylogin.cnf")


def login_file_lines(path: str, notes: list[str]) -> list[str]:
    try:
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_mode & (stat.S_IXUSR | stat.S_IRWXG | stat.S_IRWXO):
                notes.append(f"{path} is ignored, because its permissions are too wide. Run chmod 600 on it.")
                return []
            data = file.read(_LARGEST_FILE)
    except OSError:
        return []
    from cryptography.hazmat.primitives import padding
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    key = bytearray(16)
    for index, byte in enumerate(data[_KEY_AT:_RECORDS_AT]):
        key[index % 16] ^= byte
    text, at = b"", _RECORDS_AT
    try:
        while at < len(data):
            end = at + 4 + int.from_bytes(data[at : at + 4], "little")
            decryptor, unpadder = (
                Cipher(algorithms.AES(bytes(key)), modes.ECB()).decryptor(),
                padding.PKCS7(128).unpadder(),
            )
            text += unpadder.update(decryptor.update(data[at + 4 : end]) + decryptor.finalize()) + unpadder.finalize()
            at = end
    except ValueError:
        raise DbtopError(f"{path} is damaged. Write it again with mysql_config_editor, or move it away.") from None
    return text.decode(errors="surrogateescape").split("\n")
