"""No literal survives masking, whichever dialect the statement is in."""

import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dbtop.model.masking import masked
from lab.pileups import send
from lab.programs import dbtop
from lab.recordings import steps_of, stored_bytes
from lab.servers import Server


@pytest.mark.parametrize(
    ("sql", "safe"),
    [
        (
            "SELECT c1 FROM `t 2` WHERE a = 'it''s' AND b IN (1, -2.5e-3, 0xFF, x'AB')",
            "SELECT c1 FROM `t 2` WHERE a = ? AND b IN (?, -?, ?, x?)",
        ),
        ('SET PASSWORD = "cut sho', "SET PASSWORD = ?"),
        ("SELECT /* ann's */ 'x' -- ann@example.org", "SELECT /* */ ? /* */"),
        ("SELECT /*+ don't */ 'x y'", "SELECT /* */ ?"),
        ('SELECT "a\\", "secret"', "SELECT ?..."),
        ("SELECT /*!50000 'x' */ 1", "SELECT /*!50000 ? */ ?"),
        ("SELECT 'a\\', 'secret'", "SELECT ?..."),
        ("SELECT '{\\\"a\\\": 1}', 'c:\\\\' FROM t", "SELECT ?, ?..."),
        ("SELECT 'a' LIKE 'b' ESCAPE '\\\\' FROM t", "SELECT ? LIKE ? ESCAPE ? FROM t"),
        ("SELECT 'O/'Brien secret'", "SELECT ?..."),
        ("UPDATE t --\nSET a = 'one\nsecret'", "UPDATE t /* */\nSET a = ?"),
        ("SELECT &quot;secret&quot;", "SELECT ?..."),
        ("SELECT [a b], 'x' FROM [t]", "SELECT [a b], ? FROM [t]"),
        ("select sleep(9) as [it's], 'secret'", "select sleep(?) as ?..."),
        ("SELECT /*M! 'a*/secret' */", "SELECT /*M! ?..."),
        ("SELECT 2*/* it's */'secret'", "SELECT ?*/* */?"),
    ],
)
def test_masking(sql, safe):
    assert masked(sql) == safe


@st.composite
def statements(draw):
    """Well formed in one dialect, with a Z in every string and nowhere else."""
    escapes, ansi, brackets, dollars = (draw(st.booleans()) for _ in range(4))
    awkward = st.lists(st.sampled_from([*"'\"`\\[]#$ \n-a", "*/", "/*", "$a$", "-- "]), max_size=3).map("".join)

    def enclosed(text, opening, closing):
        return opening + text.replace(closing, closing * 2) + closing

    def token():
        text, kind = draw(awkward), draw(st.sampled_from("''\"`[$/#!?"))
        secret = f"Z{text}Z".replace("\\", "\\\\" if escapes else "\\")
        plain = text.replace("*/", "").replace("/*", "")
        return {
            "'": enclosed(secret, "'", "'"),
            '"': enclosed(text if ansi else secret, '"', '"'),
            "`": enclosed(text, "`", "`"),
            "[": enclosed(text, "[", "]") if brackets else "a",
            "$": f"$b$Z{text}Z$b$" if dollars else "$a$",
            "/": f"/* {plain} */",
            "#": f"--\x01{text.replace(chr(10), '')}\n",
            "!": f"/*M!1 {enclosed(secret, chr(39), chr(39))} */",
            "?": f"/*!99999 {plain} */",
        }[kind]

    return "select " + ", ".join(token() for _ in range(draw(st.integers(1, 5))))


@settings(max_examples=1500)
@given(statements(), st.integers(0, 120))
def test_no_literal_survives_in_any_dialect_wherever_the_query_is_cut(statement, cut):
    assert "Z" not in masked(statement) + masked(statement[:cut])


def test_a_recording_holds_no_literal_under_any_of_mariadbs_modes(tmp_path):
    sent = {
        "MSSQL": "select sleep(60) as [it's], 'secret'",
        "NO_BACKSLASH_ESCAPES": "select sleep(60), 'a\\', 'secret'",
        "ANSI_QUOTES": "select sleep(60) as \"it's\\\", 'secret'",
        "ORACLE": "select sleep(60) as \"it's\", 'secret'",
    }
    with Server("mariadb") as server:
        for mode, statement in sent.items():
            send(server.session(f"SET sql_mode = '{mode}'"), statement)
        time.sleep(0.2)
        dbtop("record", tmp_path / "r", *server.flags, "--count=2", "--interval=0.2")
    assert len(steps_of(tmp_path / "r")[-1].tick.sessions.sessions) == 4
    assert b"secret" not in stored_bytes(tmp_path / "r")
