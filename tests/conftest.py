import hypothesis
import pytest

# Seeded, so that CI never fails by chance. A first call compiles a kernel, so no deadline.
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _no_users_tuning(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JMBENCH_TUNING", str(tmp_path_factory.mktemp("tuning") / "tuning.json"))
        yield


def pytest_runtest_setup(item):
    for mark in item.iter_markers("hardware"):
        from jmbench.backends.discovery import all_devices
        from jmbench.kernels.families import family_of

        if mark.args[0] not in map(family_of, all_devices()):
            pytest.skip(f"needs real {mark.args[0]} hardware")
