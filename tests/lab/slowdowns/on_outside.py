"""Troubles from public reports, staged on applications that others wrote."""

import contextlib

from ..disks import throttled
from ..needs import until
from ..outside import POSTS, tpcc, wordpress
from ..servers import run_sql
from .staging import MARIADB, MYSQL, slowdown


def outside(flavours, cause, says="", **more):
    return slowdown(cause, None, flavours=flavours, says=says, calm_s=20, lasts_s=10, **more)


def scan(flavours, statement, says, cause="full_scan"):
    return outside(flavours, cause, says, statement=statement, is_cold_an_insight=True)


def start(lab, application, *options, **more):
    lab.server = lab.keep(application(lab.flavour, *options, **more))
    lab.watched = lab.server.application
    return lab.watched


def _connect(lab):
    return lab.server.connect(database=lab.watched.database)


def _run(lab, *statements):
    with _connect(lab) as connection:
        run_sql(connection, *statements)


def _leave_open(lab, *statements):
    connection = lab.keep(contextlib.closing(_connect(lab)))
    run_sql(connection, *statements)
    return connection.thread_id()


def _launch(lab, *statements):
    connection = _connect(lab)
    number = connection.thread_id()
    lab.server.background(*statements, connection=connection)
    return number


def _numbers(thousands):
    """A derived table whose column n counts from 1."""
    upto = "(SELECT ROW_NUMBER() OVER () AS n FROM wp_posts LIMIT {})".format
    return f"(SELECT 1000 * (a.n - 1) + b.n AS n FROM {upto(thousands)} a, {upto(1000)} b) numbers"


@outside(MARIADB, "row_lock", "XA ROLLBACK 'tax'")
def tpcc_orphaned_xa(lab):
    """A coordinator vanishes between XA PREPARE and XA COMMIT, and its row lock outlives its connection.

    https://github.com/actiontech/dble/issues/1084
    """
    start(lab, tpcc, clients=4)
    yield
    change = "UPDATE district SET d_tax = d_tax + 0.0001 WHERE d_w_id = 1 AND d_id = 3"
    _run(lab, "XA START 'tax'", change, "XA END 'tax'", "XA PREPARE 'tax'")
    yield


@outside(MYSQL, "row_lock", "INSERT INTO order_record")
def tpcc_archive_by_insert_select(lab):
    """An INSERT ... SELECT that archives orders has no index to use, and holds shared locks on all that it has read.

    https://www.besthub.dev/articles/why-insert-select-can-lock-your-table-and-how-an-index-saves-the-day-5500ba45041a
    """
    archive = ("CREATE TABLE order_record LIKE orders", "ALTER TABLE order_record ADD paid DATETIME")
    start(lab, tpcc, clients=4, prepare=archive)
    yield
    paid = "SELECT MAX(h_date) FROM history WHERE h_c_d_id = o_d_id AND h_c_id = o_c_id"
    lab.culprit = _launch(lab, f"INSERT INTO order_record SELECT orders.*, ({paid}) FROM orders WHERE o_carrier_id > 0")
    yield


@outside(MYSQL, "unknown", "group commit.*SET GLOBAL binlog_group_commit_sync_delay=0;", needs_past=True)
def tpcc_group_commit_delay(lab):
    """binlog_group_commit_sync_delay is raised, and each commit sits out the delay with its locks held.

    https://www.codeprj.com/zh/blog/927d671.html
    """
    start(lab, tpcc, "--log-bin=binlog", clients=4)
    yield
    _run(lab, "SET GLOBAL binlog_group_commit_sync_delay = 50000")
    yield


@outside(MYSQL, "thread_concurrency", 'runs "SELECT … FROM item WHERE')
def tpcc_reports_take_innodb_slots(lab):
    """Slow reports fill the few places that innodb_thread_concurrency allows, and short statements sleep outside.

    https://www.chatdba.com/blog/how-innodb-thread-concurrency-caused-database-abnormalities
    """
    start(lab, tpcc, "--innodb-thread-concurrency=2")
    yield
    sold = "SELECT SUM(ol_quantity) FROM order_line WHERE ol_i_id = i_id"
    for least in (10, 30, 50):
        _launch(lab, f"SELECT i_name, ({sold}) AS sold FROM item WHERE i_price > {least} ORDER BY sold DESC LIMIT 10")
    yield


@outside(MYSQL, "metadata_lock", "FROM review", object="tpcc.item")
def tpcc_alter_waits_on_child_table(lab):
    """An ALTER of a busy table waits for a transaction that has only read another table, tied to it by a foreign key.

    https://techqa.club/v/q/mysql-8-metadata-locks-on-foreign-key-tables-during-alter-64346002
    """
    child = "CREATE TABLE review (id INT PRIMARY KEY, i_id INT, FOREIGN KEY (i_id) REFERENCES item (i_id))"
    start(lab, tpcc, clients=4, prepare=[child, "INSERT INTO review SELECT i_id, i_id FROM item LIMIT 100"])
    yield
    lab.culprit = _leave_open(lab, "START TRANSACTION READ ONLY", "SELECT * FROM review")
    _launch(lab, "ALTER TABLE item ADD i_weight INT")
    yield


@scan(MARIADB, "SELECT no_o_id FROM new_order .*", "commit or roll back", "old_snapshot")
def tpcc_queue_of_unpurged_rows(lab):
    """A queue's backlog is deleted while an old snapshot holds up purge, so each look at its head walks the dead rows.

    https://jfg-mysql.blogspot.com/2026/03/mind-the-innodb-purge-on-queue-or-row-deletion-job-else-slow-queries.html
    """
    backlog = "INSERT INTO new_order SELECT CAST(seq AS SIGNED) - 1000001, 1, 1 FROM seq_1_to_1000000"
    start(lab, tpcc, prepare=[backlog])
    lab.culprit = _leave_open(lab, "BEGIN", "SELECT COUNT(*) FROM district")
    yield
    _run(lab, "DELETE FROM new_order WHERE no_w_id = 1 AND no_d_id = 1 AND no_o_id < 0")
    yield


@scan(MARIADB, "UPDATE customer_totals .*", "(?i)no index.* serves it")
def tpcc_trigger_scans_summary(lab):
    """A new trigger keeps totals in a table that has no index, so a one-row INSERT scans it.

    https://flylib.com/books/en/1.142.1/576_trigger_overhead.html
    """
    totals = "CREATE TABLE customer_totals SELECT c_w_id, c_d_id, c_id, c_ytd_payment AS total FROM customer"
    start(lab, tpcc, prepare=[totals])
    yield
    _run(
        lab,
        "CREATE TRIGGER keep_totals BEFORE INSERT ON history FOR EACH ROW UPDATE customer_totals"
        " SET total = total + NEW.h_amount WHERE c_w_id = NEW.h_c_w_id AND c_d_id = NEW.h_c_d_id AND c_id = NEW.h_c_id",
    )
    yield


@outside(MARIADB, "io_throttled", "binlog.000001.*sync_binlog was set from 0 to 1", needs_past=True)
def tpcc_durable_commits(lab):
    """sync_binlog is set to 1 where the binary log is on a disk as slow as a hard drive, and each commit waits for it.

    https://ahelpme.com/tag/sync_binlog/
    """
    disk = lab.disk(500)
    start(lab, tpcc, f"--log-bin={disk.mount}/binlog", "--sync-binlog=0", clients=4)
    lab.keep(throttled(lab.server.pid, disk, 100))
    yield
    _run(lab, "SET GLOBAL sync_binlog = 1")
    yield


@scan(MARIADB, "SELECT option_name, .* WHERE autoload = [?]", "returns those rows")
def wp_autoload_bloat(lab):
    """A plugin stores megabytes of options with autoload on, and every page fetches them all.

    https://wp-maintenance.pro/blog/wp-options-autoload-bloat
    """
    start(lab, wordpress)
    yield
    rows = "SELECT CONCAT('_transient_feed_', seq), REPEAT(MD5(seq), 16), 'yes' FROM seq_1_to_60000"
    _run(lab, f"INSERT INTO wp_options (option_name, option_value, autoload) {rows}")
    yield


@scan(MYSQL, "DELETE FROM wp_options WHERE option_name LIKE [?]", "locks every row.*wildcard")
def wp_transients_deleted_by_pattern(lab):
    """A plugin's update clears its cache with a DELETE ... LIKE that locks every transient, and requests queue on it.

    https://github.com/Yoast/wordpress-seo/issues/4016
    """
    rows = f"SELECT CONCAT('_transient_', MD5(n)), MD5(n), 'no' FROM {_numbers(100)}"
    fill = f"INSERT INTO wp_options (option_name, option_value, autoload) {rows}"
    site = start(lab, wordpress, prepare=[fill, "ANALYZE TABLE wp_options"])
    yield
    delete = r"DELETE FROM wp_options WHERE option_name LIKE '\_transient\_%\_v$version'"
    site.add_plugin("sitemap", f'$version = mt_rand(); $wpdb->query("{delete}");')
    yield


@scan(MARIADB, "SELECT post_id, .* FROM wp_postmeta .*", "(?i)index.* was dropped")
def wp_migration_drops_index(lab):
    """A migration drops an index that the running code still needs.

    https://wikitech.wikimedia.org/wiki/Incident_documentation/20150914-extension1
    """
    rows = f"SELECT {POSTS} + 100 + seq DIV 20, CONCAT('field_', seq % 20), MD5(seq) FROM seq_1_to_400000"
    fill = f"INSERT INTO wp_postmeta (post_id, meta_key, meta_value) {rows}"
    start(lab, wordpress, prepare=[fill, "ANALYZE TABLE wp_postmeta"])
    yield
    _run(lab, "ALTER TABLE wp_postmeta DROP INDEX post_id")
    yield


@scan(MARIADB, "SELECT table_name FROM information_schema.*", "Name one")
def wp_table_checks_on_shared_host(lab):
    """A plugin asks information_schema for its tables without naming a database, on a server that has thousands.

    https://github.com/wp-media/wp-rocket/issues/7049
    """
    tables = [f"wp_cache_{name}" for name in ("pages", "css", "fonts", "images", "domains")]
    prepare = [
        *(f"CREATE DATABASE site{number}" for number in range(3000)),
        *(f"CREATE TABLE {table} (id INT PRIMARY KEY)" for table in tables),
        "GRANT SELECT ON `site%`.* TO blog@localhost",
    ]
    site = start(lab, wordpress, prepare=prepare)
    yield
    check = "SELECT table_name FROM information_schema.TABLES WHERE table_name = '$table' LIMIT 1"
    site.add_plugin("cache", f'foreach ({tables} as $table) $wpdb->get_var("{check}");')
    yield


@outside(MARIADB, "table_lock", "FROM wp_posts a JOIN")
def wp_myisam_reader_then_writer(lab):
    """A long SELECT on a MyISAM table holds up one UPDATE, and every later reader queues behind that.

    https://github.com/osTicket/osTicket/issues/3797
    """
    start(lab, wordpress, prepare=["ALTER TABLE wp_posts ENGINE = MyISAM"])
    yield
    mentions = "wp_posts a JOIN wp_posts b ON b.post_content LIKE CONCAT('%', a.post_name, '%')"
    lab.culprit = _launch(lab, f"SELECT a.ID, COUNT(*) FROM {mentions} GROUP BY a.ID")
    lab.server.await_state("table level lock")
    yield


@scan(MYSQL, "SELECT comment_approved, COUNT.*", "as often.*cache", "more_calls")
def wp_comment_count_stampede(lab):
    """Each new comment clears a cached count, so in a rush of comments many pages count the whole table at once.

    https://github.com/woocommerce/woocommerce/issues/15695
    """
    columns = "comment_post_ID, comment_author, comment_content, comment_type, comment_date, comment_date_gmt"
    rows = f"SELECT {POSTS} + 100 + n DIV 5, 'shop', MD5(n), IF(n % 4, 'order_note', 'review'), @day, @day"
    fill = f"INSERT INTO wp_comments ({columns}) {rows} FROM {_numbers(200)}"
    site = start(lab, wordpress, prepare=["SET @day = '2020-01-01'", fill, "ANALYZE TABLE wp_comments"])
    count = "SELECT comment_approved, COUNT(*) FROM wp_comments WHERE comment_type != 'order_note' GROUP BY 1"
    site.comment_share = 0
    site.add_plugin(
        "counts",
        f"""if (!get_transient('counts')) set_transient('counts', $wpdb->get_results("{count}"));
        add_action('wp_insert_comment', fn() => delete_transient('counts'));""",
    )
    # The first pages find the cache empty too, which is no part of the calm.
    cached = "SELECT 1 FROM blog.wp_options WHERE option_name = '_transient_counts'"
    counting = "SELECT 1 FROM information_schema.PROCESSLIST WHERE INFO LIKE 'SELECT comment_approved%'"
    until(lambda: lab.server.sql(cached) and not lab.server.sql(counting), "the count to be cached")
    yield
    site.comment_share = 0.5
    yield


@outside(MYSQL, "metadata_lock", "ALTER TABLE wp_visitor", object="blog.wp_visitor")
def wp_upgrade_copies_visitor_table(lab):
    """A plugin's upgrade widens a column by copying its log of visits, to which every page writes.

    https://github.com/wp-statistics/wp-statistics/issues/442
    """
    columns = "ID INT AUTO_INCREMENT PRIMARY KEY, ip CHAR(32), agent CHAR(40), referrer VARCHAR(64)"
    prepare = [
        f"CREATE TABLE wp_visitor ({columns})",
        f"INSERT INTO wp_visitor SELECT n, MD5(n), SHA1(n), SHA2(n, 256) FROM {_numbers(700)} ORDER BY n",
        "ALTER TABLE wp_visitor ADD KEY (ip), ADD KEY (agent), ADD KEY (referrer)",
    ]
    site = start(lab, wordpress, prepare=prepare)
    site.add_plugin("visits", "$wpdb->insert('wp_visitor', ['ip' => md5(mt_rand()), 'agent' => sha1(mt_rand())]);")
    yield
    lab.culprit = _launch(lab, "ALTER TABLE wp_visitor MODIFY ID BIGINT NOT NULL AUTO_INCREMENT")
    yield
