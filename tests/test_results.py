import errno
import json
import math
import os
import stat
from dataclasses import replace

import numpy as np
import pytest

from jmbench import results
from jmbench.errors import InputError
from jmbench.record import Environment, Record, Run
from jmbench.results import dumps, load_run, load_runs, save_run, write_atomically

RECORD = Record(case_id="a", m=1, n=2, k=3, status="passed", samples_ms=[1.0, 2.0], name='é\n"')
RUN = Run(Environment(run_id="r", tags={"k": "v"}, devices=[{"id": "cuda:0"}]), [RECORD])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.json"


def document(**record_fields):
    content = json.loads(dumps(RUN))
    content["results"][0] |= record_fields
    return content


def test_each_save_holds_the_records_of_that_moment(path):
    other = replace(RECORD, case_id="b")
    for records in ([], [RECORD], [RECORD, other], [replace(RECORD, status="failed"), other]):
        save_run(Run(RUN.environment, records), path)
        assert load_run(path) == Run(RUN.environment, records)


def test_unknown_fields_survive_and_are_written_flat(path):
    content = document(watts=70)
    content["environment"]["rack"] = {"row": 3}
    path.write_text(json.dumps(content))
    run = load_run(path)
    assert run.results[0].extra == {"watts": 70}
    assert json.loads(dumps(run)) == content


def test_numbers_that_json_lacks_become_null(path):
    record = replace(
        RECORD,
        max_abs_error=math.nan,
        tflops=np.float32("inf"),
        iterations=np.int64(7),
        samples_ms=[1.0, math.inf],
    )
    save_run(Run(RUN.environment, [record]), path)
    assert load_run(path).results == [replace(RECORD, iterations=7, samples_ms=[1.0])]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_by_a_windows_tool_loads(path, encoding):
    path.write_bytes(dumps(RUN).replace("\n", "\r\n").encode(encoding))
    assert load_run(path) == RUN


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not JSON"),
        (b"\x89PNG\xff", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (dumps(RUN)[:-9].encode(), "damaged"),
        ([1], "not a jmbench result file"),
        ({"context": {}, "benchmarks": []}, "not a jmbench result file"),
        ({"schema": 2}, "schema 2, newer than 1"),
        (document() | {"schema": "1"}, "damaged: schema"),
        (document() | {"results": {}}, "results is not a list"),
        (document() | {"results": [3]}, "result 1 is not an object"),
        (document() | {"results": [{"case_id": "a"}]}, "result 1 has no k"),
        (document() | {"environment": {"tags": {"a": 1}}}, "environment has {'a': 1} for tags"),
        (document(m="512"), "'512' for m"),
        (document(m=True), "True for m"),
        (document(m=None), "None for m"),
        (document(status="fine"), "'fine' for status"),
        (document(samples_ms=[1, "x"]), "for samples_ms"),
        (document(tflops=math.nan), "NaN"),
        (document(tflops=10**400), "for tflops"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_by_name(path, content, message):
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    with pytest.raises(InputError) as refusal:
        load_run(path)
    assert str(path) in str(refusal.value)
    assert message in str(refusal.value)


def test_an_older_schema_is_migrated(path, monkeypatch):
    save_run(RUN, path)
    monkeypatch.setattr(results, "SCHEMA", 2)
    monkeypatch.setitem(results.MIGRATIONS, 1, lambda old: old | {"results": old["results"] * 2})
    assert load_run(path).results == [RECORD, RECORD]


def test_a_folder_means_its_result_files(tmp_path, path):
    (tmp_path / "tuning.json").write_text('{"schema": 1, "entries": []}')
    (tmp_path / "notes.txt").write_text("hello")
    with pytest.raises(InputError, match="holds no result files"):
        load_runs([tmp_path])
    save_run(RUN, path)
    assert load_runs([tmp_path, path]) == [RUN]
    (tmp_path / "cut.json").write_text("{")
    with pytest.raises(InputError, match=r"cut\.json is damaged"):
        load_runs([tmp_path])


def test_a_full_disk_leaves_the_old_file_whole(path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write_atomically(path, "old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match=r"run\.json: No space left"):
        write_atomically(path, "new")
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("name", ["absent/run.json", "folder"])
def test_a_bad_target_is_named(tmp_path, name):
    (tmp_path / "folder").mkdir()
    with pytest.raises(InputError, match=f"cannot write .*{name}"):
        write_atomically(tmp_path / name, "text")


def test_a_link_and_the_file_mode_are_kept(tmp_path, path):
    path.write_text("old")
    path.chmod(0o640)
    (link := tmp_path / "latest.json").symlink_to(path)
    write_atomically(link, "new")
    assert link.is_symlink()
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o640)


def test_a_pipe_is_written_to_and_not_replaced(path):
    os.mkfifo(path)
    reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    write_atomically(path, "text")
    assert os.read(reader, 100) == b"text"
    os.close(reader)
    assert path.is_fifo()
    assert results.is_stream(os.devnull)
