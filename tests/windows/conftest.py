"""These tests run on Windows, or under wine through scripts/test-windows."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

collect_ignore_glob = [] if sys.platform == "win32" else ["test_*.py"]


@pytest.fixture
def tmp_path(tmp_path):
    """Every test works in a folder with a name such as users have."""
    folder = tmp_path / "R&D é (1)"
    folder.mkdir()
    return folder


@pytest.fixture
def share():
    """A folder on the network share that SAEA_TEST_SHARE names."""
    if not (root := os.environ.get("SAEA_TEST_SHARE")):
        pytest.skip(r"set SAEA_TEST_SHARE to a share such as \\server\share")
    folder = Path(tempfile.mkdtemp(prefix="my study ", dir=root))
    yield folder
    shutil.rmtree(folder, ignore_errors=True)
