import dataclasses
from pathlib import Path

import pytest

from jmbench.errors import InputError
from jmbench.runner.options import AskedBlocking, Options

GIVEN = {
    "size": ("8:24:8", 64),
    "shape": "2X3x4",
    "problems": Path("A,b.csv"),
    "out_dtype": "BF16, fp32",
    "bias": False,
    "blocking": "sg=16x16x32 wg_m=32,64",
    "repeat": "3",
    "seed": "0",
    "shard": "2/3",
    "tag": {"pr": 7},
    "json": "run.json",
}


def test_values_are_parsed():
    options = Options.from_keywords(GIVEN)
    assert (options.size, options.shape) == ([8, 16, 24, 64], [(2, 3, 4)])
    assert (options.problems, options.out_dtype) == (["A,b.csv"], ["bf16", "fp32"])
    assert options.blocking == [AskedBlocking((16, 16, 32), {"wg_m": m}) for m in (32, 64)]
    assert (options.repeat, options.shard, options.tag) == (3, (2, 3), {"pr": "7"})


def test_a_file_keeps_what_was_given_and_it_means_the_same_again():
    options = Options.from_keywords(GIVEN)
    as_json = {"size": ["8:24:8", 64], "problems": "A,b.csv", "repeat": 3}
    kept = {name: value for name, value in GIVEN.items() if name not in ("seed", "json")}
    assert options.keywords == kept | as_json
    assert Options.from_keywords(options.keywords) == dataclasses.replace(options, json=None)


@pytest.mark.parametrize(
    "keywords",
    [{"keywords": {}}, {"json": 1}, {"problems": [2]}, {"min_time": None}, {"cache": "warm"}],
)
def test_a_wrong_keyword_is_refused_at_once(keywords):
    with pytest.raises(InputError):
        Options.from_keywords(keywords)
