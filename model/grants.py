"""The privileges that dbtop's queries take, as GRANT spells them."""

PROCESS = "PROCESS ON *.*"
PERFORMANCE_SCHEMA = "SELECT ON performance_schema.*"
XA_RECOVER = "XA_RECOVER_ADMIN ON *.*"
SESSION_VARIABLES = "SESSION_VARIABLES_ADMIN ON *.*"

_WITHOUT = {
    PROCESS: "Other connections and their locks cannot be seen",
    PERFORMANCE_SCHEMA: "Some figures need a privilege",
    XA_RECOVER: "Prepared transactions cannot be listed",
    SESSION_VARIABLES: "The slow log takes some of dbtop's queries, so it sends those rarely",
}


def grant_note(privilege: str, account: str) -> str:
    """What is lost without a privilege, and the statement that gives it. The others are replication's."""
    return f"{_WITHOUT.get(privilege, 'Replication cannot be checked')}: GRANT {privilege} TO {account};"
