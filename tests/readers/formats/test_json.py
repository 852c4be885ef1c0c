import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxpop.errors import InputError
from voxpop.readers import read
from voxpop.readers.formats.json import MOST_DEPTH, read_json
from voxpop.tables.diagnostics import Source

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.floats(-1e9, 1e9),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


def sheet(text):
    return read_json(text.encode(), Source("reply.json"))


@given(st.lists(st.lists(VALUES, max_size=3), min_size=2, max_size=4), st.booleans())
def test_nested_values_are_json_text_in_a_list_and_on_lines(values, escaped):
    lines = [json.dumps({"v": value}, ensure_ascii=escaped) for value in values]
    for text in ("\n".join(lines), f"[{','.join(lines)}]"):
        assert [json.loads(cell) for cell in sheet(text).cells["v"]] == values


@pytest.mark.parametrize("number", ["1.10", "7" * 77, "12345678901234567891"])
def test_numbers_keep_their_digits(number):
    for text in (f'[{{"id": 1}}, {{"id": {number}}}]', f'{{"id": 1}}\n{{"id": {number}}}'):
        assert sheet(text).cells["id"].to_list() == ["1", number]


def test_the_envelope_reaches_the_sheet():
    found = sheet('{"ticker": "KX", "rows": [{"a": 1}], "pagination": {"offset": 3}}')
    assert found.envelope == {"ticker": "KX", "pagination": {"offset": 3}}
    assert found.cells.rows() == [("1",)]


def test_the_depth_limit_is_exact_and_brackets_in_text_do_not_count():
    def nested(depth):
        return '[{"t": "\\\\\\"' + "[" * 200 + '", "a":' + "[" * depth + "]" * depth + "}]"

    assert sheet(nested(MOST_DEPTH - 2)).cells.height == 1
    with pytest.raises(InputError, match="the limit is 100 levels"):
        sheet(nested(MOST_DEPTH - 1))


def test_a_list_of_options_is_the_field(write):
    path = write('[{"question": "q", "options": ["a", "b", 3]}]', "questions.json")
    assert read(path).questions.table["options"].to_list() == [["a", "b", "3"]]
