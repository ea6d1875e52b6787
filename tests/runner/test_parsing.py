import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jmbench.errors import InputError
from jmbench.kernels.planning import blocking_text
from jmbench.runner import parsing


@given(st.text("0123456789x:,-=/ sg_٣", max_size=12) | st.text(max_size=6))
def test_any_text_is_read_or_refused(text):
    for read in (
        parsing.shapes,
        parsing.blockings,
        parsing.shard,
        lambda t: parsing.numbers("size", t),
    ):
        with contextlib.suppress(InputError):
            assert read(text)


@given(st.dictionaries(st.sampled_from(["wg_m", "wg_n", "wg_k", "prefetch"]), st.integers(0, 4096)))
def test_a_records_blocking_can_be_given_back_as_an_option(blocking):
    assert parsing.blockings(blocking_text(blocking)) == [blocking]


@pytest.mark.parametrize(
    "value",
    ["wg_m=1,2 wg_n=3", "wg_m=1,2,wg_n=3", ["wg_m=1:2:1", "wg_n=3"], {"wg_m": [1, 2], "wg_n": 3}],
)
def test_every_spelling_of_a_blocking_sweep(value):
    assert parsing.blockings(value) == [{"wg_m": 1, "wg_n": 3}, {"wg_m": 2, "wg_n": 3}]


@pytest.mark.parametrize("value", ["1X2x3, 4x5x6", [(1, 2, 3), "4x5x6"], [[1, 2, 3], [4, 5, 6]]])
def test_every_spelling_of_shapes(value):
    assert parsing.shapes(value) == [(1, 2, 3), (4, 5, 6)]
