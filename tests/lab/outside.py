"""Applications that others wrote: PingCAP's TPC-C, and Debian's WordPress.

Each is a context manager that yields the server. `server.application` has the clients' own timings.
"""

import contextlib
import http.client
import os
import random
import re
import shutil
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from urllib.parse import urlencode

from .builds import CACHE, unpacked
from .clients import figures_of
from .needs import tool, until
from .programs import running
from .servers import Server, free_port, redo_options, run_sql, template

_GO_TPC = "github.com/pingcap/go-tpc/cmd/go-tpc@v1.0.7"
_INTERVAL = re.compile(r"\[Current\] (\w+) +- .*Count: (\d+),.*Sum\(ms\): ([\d.]+)")
POSTS = 3000
_WP_CONFIG = """<?php
define('DB_NAME', 'blog'); define('DB_USER', 'blog'); define('DB_PASSWORD', ''); define('DB_CHARSET', 'utf8mb4');
define('DB_HOST', 'localhost:{socket}');
define('WP_HOME', 'http://127.0.0.1:{port}'); define('WP_SITEURL', WP_HOME); define('WP_DEFAULT_THEME', 'lab');
define('WP_HTTP_BLOCK_EXTERNAL', true); define('DISABLE_WP_CRON', true);
function wp_mail() {{ return true; }}
$table_prefix = 'wp_';
defined('ABSPATH') || define('ABSPATH', __DIR__ . '/');
require_once ABSPATH . 'wp-settings.php';
"""
# The site makes no requests of its own. All its visitors share an address, which it would take for a flood.
_WP_PLUGIN = """
add_filter('pre_http_request', fn() => new WP_Error('lab', 'offline'));
add_filter('wp_is_comment_flood', '__return_false', 99);
"""
_WP_THEME = """<?php wp_head();
while (have_posts()) { the_post(); the_title(); the_author(); the_category(); the_tags(); the_excerpt(); }
if (is_singular()) { wp_list_comments([], get_comments(['post_id' => get_the_ID()])); previous_post_link(); }
wp_get_archives(); wp_list_categories(); wp_get_recent_posts(); wp_footer();
"""
_WP_INSTALL = f"""<?php
define('WP_INSTALLING', true); $_SERVER['HTTP_HOST'] = '127.0.0.1';
require 'wp-load.php'; require 'wp-admin/includes/upgrade.php';
wp_install('Blog', 'admin', 'admin@example.org', false, '', 'unused');
update_option('permalink_structure', ''); update_option('comment_previously_approved', 0);
wp_installing(false); $wpdb->query('START TRANSACTION'); wp_defer_term_counting(true);
for ($n = 0; $n < {POSTS}; $n++) wp_insert_post([
    'post_title' => "Post $n", 'post_content' => str_repeat(md5($n) . ' ', 60), 'post_status' => 'publish',
    'post_author' => 1, 'post_date' => date('Y-m-d H:i:s', 1600000000 + $n * 20000),
    'tags_input' => ['tag' . $n % 50], 'meta_input' => ['views' => $n, 'source' => "feed $n"]]);
wp_defer_term_counting(false); $wpdb->query('COMMIT');
"""


class Tpcc:
    """One warehouse, whose clients run as fast as they can."""

    database, host = "tpcc", "127.0.0.1"

    def __init__(self, server):
        self._intervals = []
        binary = CACHE / "go-tpc/go-tpc"
        if not binary.exists():
            subprocess.run([tool("go"), "install", _GO_TPC], env=os.environ | {"GOBIN": str(binary.parent)}, check=True)
        address = ("-H", self.host, "-P", str(server.port), "-U", "tpcc", "-D", "tpcc")
        self._command = (binary, "tpcc", *address, "--warehouses", "1")

    def install(self):
        subprocess.run([*self._command, "prepare", "--no-check"], check=True, stdout=subprocess.DEVNULL)

    @contextlib.contextmanager
    def run(self, clients):
        with running(*self._command, "-T", clients, "--interval", "250ms", "--ignore-error", "run") as load:
            threading.Thread(target=self._read, args=(load.stdout,), daemon=True).start()
            until(lambda: len(self._intervals) > 20, "TPC-C's transactions", 60)
            yield
            assert load.poll() is None

    def more(self, clients):
        """Further clients, whose timings are not kept."""
        return running(*self._command, "-T", clients, "--ignore-error", "run", stdout=subprocess.DEVNULL)

    def figures(self, start, end):
        """go-tpc tells of intervals, and not of single transactions, so there is a mean but no median."""
        intervals = [interval[1:] for interval in list(self._intervals) if start <= interval[0] < end]
        served = sum(count for failed, count, _ in intervals if not failed)
        return {
            "tps": round(served / (end - start)),
            "failed": sum(count for failed, count, _ in intervals if failed),
            "mean_ms": round(sum(ms for failed, _, ms in intervals if not failed) / served, 1) if served else None,
        }

    def _read(self, output):
        with contextlib.suppress(ValueError):
            for match in filter(None, map(_INTERVAL.match, output)):
                self._intervals.append((time.time(), match[1].endswith("_ERR"), int(match[2]), float(match[3])))


class WordPress:
    """A blog whose visitors read, search and comment. Each page opens a connection of its own."""

    database, host = "blog", "localhost"

    def __init__(self, server):
        self.comment_share, self._pages = 0.05, []
        self._site, self._port = server.folder / "blog", free_port()
        shutil.copytree(unpacked("wordpress") / "usr/share/wordpress", self._site, symlinks=True)
        (self._site / "wp-config.php").write_text(_WP_CONFIG.format(socket=server.socket, port=self._port))
        (theme := self._site / "wp-content/themes/lab").mkdir()
        (theme / "style.css").write_text("/* Theme Name: Lab */")
        (theme / "index.php").write_text(_WP_THEME)
        (self._site / "wp-content/mu-plugins").mkdir()
        self.add_plugin("lab", _WP_PLUGIN)

    def add_plugin(self, name, code):
        """Every request from now on runs it."""
        draft = self._site / "wp-content/mu-plugins" / name
        draft.write_text(f"<?php {code}")
        draft.rename(draft.with_suffix(".php"))

    def install(self):
        subprocess.run([tool("php")], input=_WP_INSTALL, text=True, cwd=self._site, check=True)

    @contextlib.contextmanager
    def run(self, clients):
        web = (tool("php"), "-d", "opcache.enable_cli=1", "-S", f"127.0.0.1:{self._port}", "-t", self._site)
        quiet, stop = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}, threading.Event()
        with running(*web, env=os.environ | {"PHP_CLI_SERVER_WORKERS": str(2 * clients)}, **quiet):
            for _ in range(clients):
                threading.Thread(target=self._visit, args=(stop,), daemon=True).start()
            try:
                until(lambda: sum(not failed for *_, failed in self._pages) > 30, "WordPress's pages", 30)
                yield
            finally:
                stop.set()

    def figures(self, start, end):
        return figures_of(self._pages, start, end)

    def _visit(self, stop):
        while not stop.wait(random.uniform(0, 0.4)):
            began, failed = time.time(), True
            with contextlib.suppress(OSError, http.client.HTTPException):
                failed = self._request() >= 400
            self._pages.append((began, time.time(), failed))

    def _request(self):
        post = random.randrange(10, POSTS)
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self._port, timeout=60)) as connection:
            if random.random() < self.comment_share:
                form = {"comment_post_ID": post, "author": "a", "email": f"v{post}@example.org", "comment": time.time()}
                kind = {"Content-Type": "application/x-www-form-urlencoded"}
                connection.request("POST", "/wp-comments-post.php", urlencode(form), kind)
            else:
                paths = ("/", f"/?p={post}", f"/?tag=tag{post % 50}", f"/?paged={2 + post % 20}", f"/?s={post}")
                connection.request("GET", random.choices(paths, (4, 10, 3, 2, 1))[0])
            response = connection.getresponse()
            response.read()
            return response.status


def _installed(kind, flavour):
    """A data directory with the application's data, made once and then copied."""
    ready = CACHE / f"{kind.database}-{flavour}"
    wanted, stamp = str(template(flavour).stat().st_mtime), ready.with_name(ready.name + ".version")
    if not (ready.exists() and stamp.exists() and stamp.read_text() == wanted):
        shutil.rmtree(ready, ignore_errors=True)
        with Server(flavour, "--innodb-fast-shutdown=0", port=free_port()) as server:
            user = f"{kind.database}@'{kind.host}'"
            server.sql("DROP DATABASE sbtest", f"CREATE DATABASE {kind.database}")
            server.sql(f"CREATE USER {user}", f"GRANT ALL ON {kind.database}.* TO {user}")
            if server.is_mariadb:
                server.sql("DELETE FROM mysql.global_priv WHERE user = ''", "FLUSH PRIVILEGES")
            kind(server).install()
            for (table,) in server.sql(f"SHOW TABLES FROM {kind.database}"):
                server.sql(f"ANALYZE TABLE {kind.database}.{table}")
            server.process.terminate()
            server.process.wait(120)
            shutil.copytree(server.datadir, ready)
        stamp.write_text(wanted)
    return ready


@contextlib.contextmanager
def _serving(kind, flavour, options, prepare, clients, port=None):
    with tempfile.TemporaryDirectory(prefix="dbtop-") as folder:
        datadir = shutil.copytree(_installed(kind, flavour), Path(folder) / "data")
        with Server(flavour, *redo_options(flavour, 512), *options, datadir=datadir, copy=False, port=port) as server:
            with server.connect(database=kind.database) as connection:
                tables = run_sql(connection, "SHOW TABLES")
                run_sql(connection, *(f"CHECKSUM TABLE {table}" for (table,) in tables), *prepare)  # Warms the pool.
            server.application = kind(server)
            with server.application.run(clients):
                yield server


def tpcc(flavour, *options, prepare=(), clients=2):
    """The options are the server's. The statements in `prepare` run before the clients start."""
    return _serving(Tpcc, flavour, options, prepare, clients, free_port())


def wordpress(flavour, *options, prepare=(), clients=4):
    """The options are the server's. The statements in `prepare` run before the visitors come."""
    return _serving(WordPress, flavour, options, prepare, clients)


APPLICATIONS = {"tpcc": tpcc, "wordpress": wordpress}
