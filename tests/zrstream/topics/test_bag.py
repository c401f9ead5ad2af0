import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from zrstream.span import pack, row_of, rows_of_sorted
from zrstream.topics import bag


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 300), st.integers(1, 255)), max_size=40))
def test_the_depth_over_each_span_equals_a_count_by_hand(places):
    places = sorted(places)
    spans = np.array([pack(passage, start, start + length) for passage, start, length in places], np.int64)
    expected = [sum(p == own and s <= at + size // 2 < s + n for p, s, n in places) for own, at, size in places]
    assert bag._depth(spans).tolist() == expected


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 4))))
def test_counts_equal_a_count_by_hand(cells):
    rows, columns = np.array(cells, np.int64).reshape(-1, 2).T
    expected = [[cells.count((row, column)) for column in range(5)] for row in range(4)]
    assert bag.count(rows, columns, (4, 5)).toarray().tolist() == expected


@given(st.sets(st.integers(0, 30)), st.lists(st.integers(0, 30)))
def test_sorted_spans_fall_in_the_rows_that_a_search_finds(starts, spans):
    starts, spans = (np.array(sorted(each), np.int64) for each in (starts, spans))
    assert rows_of_sorted(starts, spans).tolist() == row_of(starts, spans).tolist()
