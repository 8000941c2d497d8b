"""INNODB_TRX can stop a server for minutes in a long queue, so its cost is judged at the moment of asking."""

from contextlib import closing
from types import SimpleNamespace

from dbtop.collectors.mysql import idle_transactions
from dbtop.collectors.mysql.locator import Locator
from dbtop.collectors.mysql.poller import SqlPoller
from dbtop.collectors.mysql.settings import COMMAND_LINE, Option, Settings
from dbtop.collectors.mysql.status import StatusOptions
from dbtop.model.plan import Plan
from lab.pileups import RowLockQueue, roomy_server


def test_idle_transactions_are_not_listed_in_a_queue_that_formed_since_the_tick():
    with roomy_server("mariadb") as server:
        queue, plan = RowLockQueue(server, 250), Plan(storage_suspect=False, storage_hangs=False)
        options = [Option("socket", server.socket, COMMAND_LINE), Option("user", "root", COMMAND_LINE)]
        with closing(SqlPoller(Locator(Settings(options)), StatusOptions(3600, []))) as poller:
            next(poller.poll(plan))
            read = idle_transactions.SOURCE.start(SimpleNamespace(sql=poller, plan=plan))
            assert [len(reading.idle) for reading in read()] == [1]
            queue.grow()
            assert not list(read())
