"""The manual's samples work, its links lead somewhere, and it leaves out no key."""

import re
import runpy
import tomllib
from pathlib import Path

import pytest

from saea.studyfile.schema import SimulatorTable, StudyTable, VariableTable

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(str(page.relative_to(ROOT)) for page in ROOT.glob("docs/**/*.md"))]


def read(page):
    return (ROOT / page).read_text("utf-8")


def samples(page, language):
    """The page's code blocks in that language. One that is marked `no-run` is left out."""
    return re.findall(rf"^```{language}\n(.*?)^```", read(page), re.M | re.S)


def prose(page):
    return re.sub(r"^```.*?^```", "", read(page), flags=re.M | re.S)


def links(page):
    """The file and the anchor, which may be empty, of each link within the repository."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        file, _, anchor = target.partition("#")
        path = (ROOT / page).parent / file if file else ROOT / page
        yield path.resolve(), anchor


def anchors(page):
    """The anchors that GitHub makes of the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [page for page in PAGES if samples(page, "python")])
def test_the_python_samples_run_as_one_script(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = tmp_path / "sample.py"
    script.write_text("\n".join(samples(page, "python")), "utf-8")
    assert "saea" in str(runpy.run_path(str(script), run_name="__main__").values())


@pytest.mark.parametrize("page", [page for page in PAGES if samples(page, "toml")])
def test_the_toml_samples_fit_a_study_file(page):
    rest = {"variables": {"x": {"low": 0, "high": 1}}, "objectives": {"f": "min"}}
    for sample in samples(page, "toml"):
        StudyTable.model_validate(rest | tomllib.loads(sample))


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in links(page):
        assert path.exists()
        if anchor:
            assert anchor in anchors(path)


def test_the_readme_or_the_reference_index_lists_every_page():
    indexes = ["README.md", "docs/reference/README.md"]
    listed = {path for index in indexes for path, _ in links(index)}
    assert [page for page in PAGES if (ROOT / page).resolve() not in listed] == []


def test_the_reference_names_every_key_of_a_study_file():
    text = "".join(read(page) for page in PAGES if page.startswith("docs/reference"))
    keys = {*StudyTable.model_fields, *SimulatorTable.model_fields, *VariableTable.model_fields}
    assert not [key for key in keys if not re.search(rf"`\[?{key}\]?`|\b{key} = |\[{key}\]", text)]


def test_the_benchmarks_page_has_one_place_for_each_recorded_table():
    places = re.findall(r"^<!-- (?!end)(\S+) -->", read("docs/benchmarks.md"), re.M)
    recorded = {path.stem for path in ROOT.glob("experiments/results/*.csv")}
    recorded.remove("peers")  # curves, from which several tables are made
    assert [name for name in recorded if places.count(name) != 1] == []
