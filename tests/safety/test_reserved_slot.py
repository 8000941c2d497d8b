"""dbtop makes room for an administrator on a full server, and otherwise keeps its connection."""

from contextlib import ExitStack, closing

from dbtop.collectors.mysql.locator import Locator
from dbtop.collectors.mysql.poller import SqlPoller
from dbtop.collectors.mysql.settings import COMMAND_LINE, Option, Settings
from dbtop.collectors.mysql.status import StatusOptions
from dbtop.model.plan import Plan
from lab.needs import until


def test_it_leaves_only_for_a_login_that_stays_in_the_reserved_slot(server):
    options = [Option("socket", server.socket, COMMAND_LINE), Option("user", "root", COMMAND_LINE)]
    with ExitStack() as undo:
        poller = undo.enter_context(closing(SqlPoller(Locator(Settings(options)), StatusOptions(3600, []))))
        admin = undo.enter_context(closing(server.connect())).cursor()

        def connected():
            admin.execute("SHOW GLOBAL STATUS LIKE 'Threads_connected'")
            return int(admin.fetchone()[1])

        def stays():
            list(poller.poll(Plan()))
            return poller.status is not None

        admin.execute("SET GLOBAL max_connections = 10")
        assert stays()
        while connected() < 10:
            undo.enter_context(closing(server.connect()))
        with closing(server.connect()):
            assert stays()
        until(lambda: connected() == 10, "the visitor to go")
        assert stays()
        with closing(server.connect()):
            assert [stays(), stays()] == [True, False]
