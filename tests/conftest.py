import random
import signal
from types import SimpleNamespace
from unittest import mock

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from saea.studyfile.imports import forget

pytest_plugins = ["tests.running"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
# Hypothesis also draws on the constants of the modules that are loaded, and has no setting for
# that. A test's examples would then depend on which tests its process had run before.
providers.is_local_module_file = lambda path: False
# A shell's background job ignores Ctrl-C, and so would every study that a test starts from it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True, scope="session")
def _no_temporary_folder_lingers(tmp_path_factory):
    """A study without a path keeps its run folders there."""
    with mock.patch("tempfile.tempdir", str(tmp_path_factory.mktemp("temporary"))):
        yield


@pytest.fixture(autouse=True)
def _unseeded_studies_repeat(request):
    """Each gets a seed of its own, and the same whenever the test is run."""
    seeds = SimpleNamespace(randbits=random.Random(request.node.name).getrandbits)
    with mock.patch("saea.api.study.secrets", seeds):
        yield


@pytest.fixture(autouse=True)
def _no_study_folder_lingers():
    yield
    forget()
