"""What dbtop's own queries add to the server's counters is not the server's trouble."""

from contextlib import closing

from dbtop.collectors.mysql.locator import Locator
from dbtop.collectors.mysql.poller import SqlPoller
from dbtop.collectors.mysql.settings import COMMAND_LINE, Option, Settings
from dbtop.collectors.mysql.status import StatusOptions
from dbtop.model.activity import DISK_TABLES, Activity, advance_activity
from dbtop.model.plan import Plan

ON_DISK = "SELECT ID, INFO FROM information_schema.PROCESSLIST"


def test_its_temporary_tables_on_disk_are_not_counted(server):
    if not server.is_mariadb:
        server.sql("SET GLOBAL big_tables = ON")
    options = [Option("socket", server.socket, COMMAND_LINE), Option("user", "root", COMMAND_LINE)]
    with closing(SqlPoller(Locator(Settings(options)), StatusOptions(3600, []))) as poller:
        readings = [next(poller.poll(Plan()))]
        with poller.borrowed() as channel:
            for _ in range(5):
                channel.ask(ON_DISK)
        server.sql(ON_DISK, ON_DISK)
        readings.append(next(poller.poll(Plan())))
    before, after = readings
    counted = advance_activity(Activity(before), after).rates[DISK_TABLES] * (after.at - before.at)
    assert after.counters[DISK_TABLES] - before.counters[DISK_TABLES] >= 7
    assert round(counted) == 2
