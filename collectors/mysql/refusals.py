"""What each of the server's refusals means, what helps, and when to try again."""

from ...model.sample import ConnectionState
from .channel import error_code
from .driver import pymysql

# Retrying a wrong password can lock the account, and failed handshakes can get the whole host blocked.
RETRY_LOGIN_S = 300.0
RETRY_S = 10.0

_LOGIN = "Give a login with -u and -p, ~/.my.cnf or --login-path."
_UNLOCK = "Unlock it with ALTER USER ... ACCOUNT UNLOCK, or give another login."
_EXPIRED = "Set a new password with ALTER USER, or give another login."
_REMEDIES: dict[int, tuple[str, float]] = {
    1040: ("Use the admin port (-P), if the server has one.", 0),
    1044: (_LOGIN, RETRY_LOGIN_S),
    1045: (_LOGIN, RETRY_LOGIN_S),
    1047: ("The node is not part of a working cluster. See wsrep_cluster_status.", RETRY_S),
    1129: ("Clear the server's host cache, or connect through its socket (-S).", RETRY_S),
    1130: ("Create an account for this host, or connect through the server's socket (-S).", RETRY_LOGIN_S),
    1135: ("The server is at a limit of threads or memory. See its TasksMax or pids.max, and ulimit -u.", RETRY_S),
    1184: ("The server's init_connect failed for this account. Mend it, or give an administrator's login.", RETRY_S),
    1203: ("Raise max_user_connections, or give dbtop an account of its own.", 0),
    1226: ("Raise that limit with ALTER USER ... WITH, or give dbtop an account without it.", 0),
    1698: (_LOGIN, RETRY_LOGIN_S),
    1820: (_EXPIRED, RETRY_LOGIN_S),
    1862: (_EXPIRED, RETRY_LOGIN_S),
    3032: ("While offline_mode is on, only an account with CONNECTION_ADMIN or SUPER gets in. Give one.", 2),
    3118: (_UNLOCK, RETRY_LOGIN_S),
    3159: ("Connect with --ssl-mode=REQUIRED, or through the server's socket (-S).", RETRY_LOGIN_S),
    3955: (_UNLOCK, RETRY_LOGIN_S),
    4150: ("Unblock it with FLUSH PRIVILEGES, or give another login.", RETRY_LOGIN_S),
    4151: (_UNLOCK, RETRY_LOGIN_S),
}
_PLUGIN_NOT_LOADED = 1524
_LOST = (0, 1053, 1152, 1927, 2003, 2006, 2013, 4031)


def is_lost(error: pymysql.MySQLError) -> bool:
    return error_code(error) in _LOST


def explain(error: pymysql.MySQLError, *, was_logged_in: bool) -> tuple[ConnectionState, float]:
    """Also the seconds to wait before the next try."""
    code, said = error_code(error), str(error.args[-1]).rstrip(".") if error.args else ""
    if code in _REMEDIES:
        remedy, pause_s = _REMEDIES[code]
        return ConnectionState("refused", f"{said}. {remedy}", code), pause_s
    if code == _PLUGIN_NOT_LOADED:
        # For an account that it does not have, MySQL picks a plugin at random, loaded or not.
        reason = f"Access denied: there is no such account, or its plugin is off ({said})."
        return ConnectionState("refused", f"{reason} {_LOGIN}", code), RETRY_LOGIN_S
    if is_lost(error):
        lost = "was lost" if was_logged_in else "ended before the login, so check -P or -S"
        return ConnectionState("absent", f"The connection {lost}. dbtop keeps trying to reconnect.", code or None), 0
    remedy = "dbtop keeps trying." if was_logged_in else "Check that the mysql client can log in."
    return ConnectionState("refused", f"{said} (error {code}). {remedy}", code), RETRY_S
