"""Programs that follow the manual of saea 0.1.0 keep working.

tests/released holds that manual's Python samples, one script a page. They are never edited.
"""

import runpy
from pathlib import Path

import pytest

SCRIPTS = sorted(Path(__file__).with_name("released").glob("*.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_a_released_sample_runs_unchanged(script, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "saea" in str(runpy.run_path(str(script), run_name="__main__").values())
