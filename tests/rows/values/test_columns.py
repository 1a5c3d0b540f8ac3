import random
from decimal import Decimal

import pytest
from hypothesis import strategies as st

from seedset.api.kinds import Kind
from seedset.rows import Gap, Nested, Quoted, Reading, decode_untyped, encode_untyped, read_values
from tests.rows.support import cause, normal, random_test

UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"


@pytest.mark.parametrize(
    ("kind", "cell", "expected"),
    [
        (Kind.TEXT, " 007 \0", " 007 \0"),
        (Kind.TEXT, Quoted("7"), "7"),
        (Kind.TEXT, Nested('{"a":1}'), '{"a":1}'),
        (Kind.INTEGER, Quoted("7"), "7"),
        (Kind.OTHER, "today", "today"),
        (Kind.UUID, "{" + UUID.upper() + "}", UUID),
        (Kind.UUID, UUID.replace("-", ""), UUID),
        (Kind.BINARY, "\\x00FF", "\\x00ff"),
        (Kind.BINARY, "é", "\\xc3a9"),
        (Kind.JSON, '{"z": 1.10,  "a": "\\ud83d\\ude00"}', '{"z": 1.10,  "a": "\\ud83d\\ude00"}'),
        (Kind.JSON, Quoted("null"), "null"),
        (Kind.UNTYPED, "1.10", "1.10"),
        (Kind.UNTYPED, "007", "007"),
        (Kind.UNTYPED, "null", None),
        (Kind.UNTYPED, Quoted("null"), '"null"'),
        (Kind.UNTYPED, Quoted("[draft]"), "[draft]"),
        (Kind.UNTYPED, Quoted('"a"'), '"\\"a\\""'),
        (Kind.UNTYPED, '"a"', "a"),
        (Kind.UNTYPED, " 7", '" 7"'),
        (Kind.UNTYPED, '[1.10, "a"]', '[1.10,"a"]'),
    ],
)
def test_reading(kind, cell, expected):
    assert normal(kind, cell) == expected


@pytest.mark.parametrize(
    ("kind", "cell", "words"),
    [
        *[(kind, "a\ud800", "surrogate") for kind in (Kind.TEXT, Kind.OTHER, Kind.BINARY, Kind.UNTYPED)],
        (Kind.JSON, '["\\ud800"]', "surrogate"),
        (Kind.JSON, "hello", "not JSON"),
        (Kind.JSON, "NaN", "not JSON"),
        (Kind.JSON, '{"a": 1, "a": 2}', "same key twice"),
        (Kind.UUID, UUID[1:], "not a UUID"),
        (Kind.BINARY, "\\xf", "hex"),
        (Kind.OTHER, "[now,)", "every run"),
        (Kind.INTEGER, Nested("[1]"), "not a number"),
        (Kind.DATE, "", "is empty"),
    ],
)
def test_refusal(kind, cell, words):
    assert words in cause(kind, cell)


@pytest.mark.parametrize("kind", [Kind.JSON, Kind.UNTYPED, Kind.ARRAY])
@pytest.mark.parametrize("depth", [65, 100_000])
def test_json_text_has_the_limit_of_depth(kind, depth):
    assert "limit of 64" in cause(kind, "[" * depth + "]" * depth)


@pytest.mark.parametrize(
    ("element", "cell", "expected"),
    [
        (Kind.TEXT, Nested('["a",1.10,null,true]'), '["a","1.10",null,"true"]'),
        (Kind.INTEGER, '[[1, "02"], [3.0, null]]', '[["1","2"],["3",null]]'),
        (Kind.JSON, Nested('[{"a":1},[2],"3"]'), '["{\\"a\\":1}","[2]","3"]'),
        (Kind.TEXT, '{now,"a b"}', '{now,"a b"}'),
        (Kind.INTEGER, "[0:2]={1, NULL,3}", "[0:2]={1, NULL,3}"),
        (Kind.DATE, '{"14 March 2026",2026-03-15}', '{"2026-03-14",2026-03-15}'),
        (Kind.DATE, "[]", "[]"),
    ],
)
def test_array(element, cell, expected):
    assert normal(Kind.ARRAY, cell, element=element) == expected


@pytest.mark.parametrize(
    ("element", "cell", "words"),
    [
        (Kind.TEXT, "a, b", "not a list"),
        (Kind.TEXT, Nested('{"a":1}'), "not a list"),
        (Kind.TEXT, "[[1], 2]", "different sizes"),
        (Kind.INTEGER, "[1.5]", "an element that has a fraction"),
        (Kind.INTEGER, "{12_34}", "an element that is not a number"),
        (Kind.TIMESTAMP, '{"now"}', "every run"),
    ],
)
def test_bad_array(element, cell, words):
    assert words in cause(Kind.ARRAY, cell, element=element)


def test_quoted_and_bare_stay_apart_in_one_column():
    assert read_values(["7", Quoted("7"), "7"], Reading(Kind.UNTYPED, "c")) == (["7", '"7"', "7"], {}, {str})


def test_long_column_keeps_its_gaps_and_finds_its_bad_cells():
    cells = [f"+{n}" if n > 5000 else str(n) for n in range(60_000)] + [None, *Gap, "x"]
    cells[7] = "x"
    found, causes, _ = read_values(cells, Reading(Kind.INTEGER, "c"))
    assert found == [*("x" if n == 7 else str(n) for n in range(60_000)), None, *Gap, "x"]
    assert list(causes) == [7, 60_003]


@pytest.mark.parametrize("value", ["a", "7", "", '"', "true", True, 2**70, Decimal("1.10"), {"a": [None]}])
def test_untyped_text_gives_its_value_back(value):
    assert repr(decode_untyped(encode_untyped(value))) == repr(value)


SAMPLES = [
    "0",
    "-12.50",
    "1e3",
    "2026-03-14",
    "09:30:00",
    "2026-03-14T09:30:00.250+05:30",
    "2026-03-14 23:59:59Z",
    UUID,
]
SAMPLES += ['["1", null]', "{1,2}", '"a"', "\\x00", "yes", "14 March 2026 9:30 pm"]


def near_misses(chance):
    text = chance.choice(SAMPLES)
    for _ in range(chance.randint(0, 2)):
        at = chance.randrange(len(text) + 1)
        text = text[:at] + chance.choice([*'0123456789-+.,:TZe "\n²', ""]) + text[at + chance.randint(0, 1) :]
    return text


@random_test(150, seed=st.integers(), kind=st.sampled_from(Kind), element=st.sampled_from([Kind.INTEGER, Kind.TEXT]))
def test_a_value_reads_the_same_alone_in_company_and_again(seed, kind, element):
    chance = random.Random(seed)
    reading = Reading(kind, "c", element, decimal=".")
    texts = [near_misses(chance) for _ in range(100)]
    together, causes, _ = read_values([*texts, " "], reading)
    for index, text in enumerate(texts):
        [alone], alone_causes, _ = read_values([text], reading)
        assert (alone, alone_causes.get(0)) == (together[index], causes.get(index)), text
        assert alone_causes or read_values([alone], reading) == ([alone], {}, {str}), text


@pytest.mark.parametrize("odd", ["\u0661\u0662", "7\n", "07", "7\x008", "\ud800", "", None, Gap.BLANK, Quoted("7")])
@pytest.mark.parametrize("kind", [Kind.INTEGER, Kind.DECIMAL, Kind.TEXT])
def test_a_cell_reads_the_same_among_many_regular_ones(kind, odd):
    reading, regular = Reading(kind, "c"), list(map(str, range(100, 700)))
    [alone], causes, types = read_values([odd], reading)
    expected = [*regular, alone], {len(regular): cause for cause in causes.values()}, {str, *types}
    assert read_values([*regular, odd], reading) == expected


def test_an_array_literal_with_a_stray_quote_is_not_respelled_into_another():
    assert cause(Kind.ARRAY, '{"07,8}', element=Kind.INTEGER) == "has a quote that never closes"


def test_an_amount_of_money_has_one_mark_before_its_digits():
    assert normal(Kind.MONEY, "$.5") == "$0.5"
    assert cause(Kind.MONEY, "$..5") == "is not a number"


def test_an_exponent_that_no_decimal_holds_is_infinite_or_zero():
    assert decode_untyped(f"[1e{'9' * 20},1e-{'9' * 20}]") == [float("inf"), 0]
