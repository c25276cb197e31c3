import pytest
from hypothesis import settings

from saea.studyfile.imports import forget

pytest_plugins = ["tests.running"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_study_folder_lingers():
    yield
    forget()
