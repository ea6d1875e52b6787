import pytest

from jmbench.runner.options import Options
from jmbench.runner.planning.problems import list_problems


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "My, Shapes"

    def read(text, saved_as=("\n", "utf-8"), **options):
        newline, encoding = saved_as
        path.write_bytes(text.replace("\n", newline).encode(encoding))
        return list_problems(Options.from_keywords({"problems": path, **options}))

    return read
