"""Abridged statements, templates, tags and tails, for any input."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dbtop.model.profile.calls import Calls, tail_of
from dbtop.model.sql.abridging import abridged, abridged_and_cut
from dbtop.model.sql.shapes import shape_of
from dbtop.model.sql.tags import tags_of
from dbtop.model.sql.templates import NUMBER, PATTERN, TEXT, template_of

_WORDS = "SELECT FROM WHERE JOIN LEFT ON IN ( ( ) ) , . t a `b` = > ? 7 'x' ' ` /* */ -- \n AND OR NOT IS NULL LIMIT"
_MORE = "ORDER BY GROUP UNION WITH AS UPDATE SET INSERT INTO VALUES DELETE LIKE BETWEEN EXISTS USING MAX( COLLATE *"
soup = st.lists(st.sampled_from([*_WORDS.split(" "), *_MORE.split()]), max_size=30).map(" ".join)
names = st.from_regex(r"c_[a-z]{3,12}", fullmatch=True)


@given(soup | st.text(), st.integers(3, 80))
def test_any_text_fits_its_width(sql, width):
    assert len(abridged_and_cut(sql, width)) <= width
    assert abridged(sql, len(sql)) == sql


@given(st.lists(names, min_size=8, max_size=200), names)
def test_the_table_and_the_condition_outlast_the_columns(columns, tested):
    listed = ", ".join(f"`orders`.`{name}`" for name in columns)
    short = abridged_and_cut(f"SELECT {listed} FROM `orders` WHERE `orders`.`{tested}` = ?", 50)
    assert short == f"SELECT … FROM orders WHERE {tested} = ?"


@given(st.text(st.characters(min_codepoint=32, max_codepoint=0x24F), max_size=20), st.integers(0), st.integers(1, 50))
def test_a_template_keeps_the_kinds_of_its_values_and_no_value(text, number, items):
    quoted = "'" + text.replace("\\", "\\\\").replace("'", "''") + "'"
    listed = ", ".join([str(number)] * items)
    template = template_of([f"SELECT a FROM t WHERE a LIKE {quoted} AND b IN ({listed}) LIMIT 20"])
    assert template.text == "SELECT a FROM t WHERE a LIKE ? AND b IN (?) LIMIT ?"
    assert [value.kind for value in template.values] == [PATTERN if text[:1] in ("%", "_") else TEXT, NUMBER, NUMBER]
    assert (template.values[1].items, template.values[2].rows) == (items, 20)


@given(st.sampled_from(["", "SELECT a FROM t ", "SELECT a FROM t WHERE a ", "UPDATE t SET a = 1 WHERE "]), soup)
def test_any_text_has_a_shape_or_none(start, rest):
    template = template_of([start + rest])
    shape = shape_of(template, "s", {"s.t": frozenset("ab")})
    assert shape is None or all(0 <= test.source < len(shape.sources) for test in shape.tests)


@given(st.dictionaries(names, st.from_regex(r"[a-zA-Z0-9_#]{1,20}", fullmatch=True), min_size=1, max_size=5))
def test_tags_in_either_style_and_at_either_end(tags):
    marginalia = "/*" + ",".join(f"{name}:{value}" for name, value in tags.items()) + "*/"
    commenter = "/*" + ",".join(f"{name}='{value}'" for name, value in tags.items()) + "*/"
    for comment in (marginalia, commenter):
        assert dict(tags_of(f"{comment} SELECT 1")) == dict(tags_of(f"SELECT 1 {comment};")) == tags


@given(st.lists(st.integers(2, 10**9), min_size=2, max_size=300), st.sampled_from([0.5, 0.95, 0.99]))
def test_a_percentile_is_within_5_percent(times_us, share):
    calls = Calls(len(times_us), sum(times_us) / 1e6, tail=tail_of(times_us, 1e-6))
    exact = sorted(times_us)[math.ceil(share * len(times_us) - 1e-9) - 1] / 1e6
    assert sum(calls.tail.values()) == len(times_us)
    assert calls.percentile_s(share) == pytest.approx(exact, rel=0.05)
