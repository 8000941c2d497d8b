"""What `y` copies does what the screen showed, or nothing, in the real client."""

import subprocess

import pytest

from dbtop.model.pasting import one_line, pattern_to_paste, to_paste
from dbtop.model.profile.statements import normalised
from lab.needs import tool

NOTED = "DELETE FROM orders -- note\nWHERE state = 'test'"


@pytest.mark.parametrize(
    ("copied", "left"),
    [
        (to_paste(NOTED, may_be_cut=False)[0], 2),
        (to_paste(NOTED.replace("\n", "\r\n").replace("--", "#"), may_be_cut=False)[0], 2),
        (to_paste("DELETE FROM orders WHERE state = 'two\nlines'", may_be_cut=False)[0], 2),
        (to_paste("DELETE\tFROM orders --\nWHERE state = 'test'", may_be_cut=False)[0], 2),
        (to_paste("SELECT 1 --\n; DELETE FROM orders", may_be_cut=False)[0], 3),
        (to_paste("DELETE FROM orders /* */", may_be_cut=False)[0], 3),
        (to_paste("DELETE FROM orders\nWHERE id > 0", may_be_cut=True)[0], 3),
        (to_paste("SELECT 1 -- a\r; DELETE FROM orders", may_be_cut=False)[0], 3),
        (to_paste("SELECT 1; DELETE FROM orders", may_be_cut=False)[0], 3),
        (to_paste("DELETE FROM orders \\g WHERE id = 1", may_be_cut=False)[0], 3),
        (pattern_to_paste(normalised("DELETE FROM orders /* cut in a long comme")), 3),
        (pattern_to_paste(normalised(NOTED)), 3),
    ],
)
def test_a_pasted_statement_deletes_no_more_than_the_original(server, copied, left):
    rows = "(1, 'test'), (2, 'paid'), (3, 'two\\nlines')"
    server.session("DROP TABLE IF EXISTS orders", "CREATE TABLE orders (id INT, state TEXT)").close()
    server.sql(f"INSERT INTO sbtest.orders VALUES {rows}")
    client = [tool("mariadb"), "--no-defaults", "-uroot", "--force", "-S", server.socket, "sbtest"]
    # A terminal turns a carriage return into the end of a line.
    subprocess.run(client, input=copied.replace("\r", "\n") + "\n;", text=True, capture_output=True)
    assert server.sql("SELECT COUNT(*) FROM sbtest.orders") == ((left,),)


def test_on_one_line_a_comment_is_seen_to_end():
    assert one_line(NOTED) == "DELETE FROM orders /* note */ WHERE state = 'test'"
