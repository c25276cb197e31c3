import re

import pandas as pd
import pytest
from typer.testing import CliRunner

from saea.cli.main import app


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saea(command):
    result = CliRunner().invoke(app, command, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def test_compare_prints_a_table_resumes_and_writes_its_page(tmp_path):
    command = "compare zdt1 dtlz2 --budget 14 --seeds 1 --variables 3 --population 4 --workers 1"
    output = saea(command)
    assert "dtlz2 (3, 3)" in output
    assert re.search(r"population\sof\s4", output)
    assert len(pd.read_csv("saea-compare/summary.csv")) == 8
    assert "median run" in (tmp_path / "saea-compare/compare.html").read_text(encoding="utf-8")
    (tmp_path / "saea-compare/compare.html").write_text("mine")
    output = saea(f"{command} --methods saea,nsga2 pymoo")
    assert "Reused 6 of 6 runs" in output
    assert "Plots: saea-compare/compare.saea.html\n" in output
    assert (tmp_path / "saea-compare/compare.saea.html").exists()
    assert (tmp_path / "saea-compare/compare.html").read_text() == "mine"


def test_the_demo_shows_the_front_and_leaves_a_report(tmp_path):
    output = saea("demo --budget 20")
    plot = [line.partition("|")[2] for line in output.splitlines() if "|" in line]
    assert plot[0].startswith("o")  # the lightest is the hottest
    assert plot[-1].endswith("o")
    assert re.search(r"mass_g +base_degC +fins", output)
    assert "Heat sink" in (tmp_path / "saea-demo.html").read_text(encoding="utf-8")


def test_the_demo_replaces_a_users_page_only_if_told_to(tmp_path):
    page = tmp_path / "saea-demo.html"
    page.write_text("mine")
    assert "Report: saea-demo.saea.html" in saea("demo --budget 2")
    assert page.read_text() == "mine"
    saea("demo --budget 2 --out saea-demo.html")
    assert "Heat sink" in page.read_text("utf-8")
