"""connection_control delays the logins of an account that has failed to log in. Each keeps a connection meanwhile."""

from ...stacks.signatures import LOGIN_DELAY
from .. import wording
from ..cause import Cause, Thresholds
from ..facts import Facts
from ..finding import Finding, Rank

_OF_COMPONENT = "component_connection_control_delay_generated"  # From MySQL 9.2 it takes the plugin's place.


def check(facts: Facts, _: Thresholds) -> Finding | None:
    if (lead := facts.lead_in(LOGIN_DELAY)) is None:
        return None
    count = lead.threads
    schema, threshold = "information_schema", "connection_control_failed_connections_threshold"
    if facts.activity.counter(_OF_COMPONENT) is not None:
        schema, threshold = "performance_schema", "component_connection_control.failed_connections_threshold"
    return Finding(
        "login_delay",
        Rank.QUEUE,
        f"{wording.waiting(count, 'login')}, delayed by connection_control after failed ones.",
        (*wording.sent_by(lead), f"{schema}.connection_control_failed_login_attempts lists the accounts."),
        f"Mend the client's password. Setting {threshold} again clears the counts.",
        count,
        object=lead.client,
    )


CAUSE = Cause("login_delay", check, explains=(LOGIN_DELAY,), counters=(_OF_COMPONENT,))
