"""Which files a page may replace."""

import os
from pathlib import Path

import pytest

from saea.report.page import free_name, write_page

RELEASED = (Path(__file__).parent / "head-0.1.0.html").read_bytes()  # how its pages begin


@pytest.fixture
def page(tmp_path):
    return write_page(tmp_path / "wing.v2.html", "Flügel", [])


def test_our_own_pages_keep_their_name(page):
    assert free_name(page) == page
    for released in (RELEASED, RELEASED.replace(b"\n", b"\r\n")):
        page.write_bytes(released)
        assert free_name(page) == page


@pytest.mark.parametrize(
    "edit",
    [
        lambda ours: b"",
        lambda ours: "<h1>saea</h1>".encode("utf-16"),
        lambda ours: b'<meta name="generator" content="saea">',
        lambda ours: ours.replace(b"</main>", b"<p>My conclusions</p></main>"),
        lambda ours: b"<h1>Quoted below</h1>" + RELEASED,
    ],
)
def test_any_other_page_is_left_alone(page, edit):
    page.write_bytes(edit(page.read_bytes()))
    assert free_name(page).name == "wing.v2.saea.html"


def test_the_first_name_that_is_free_or_ours_is_taken(tmp_path):
    (tmp_path / "a.html").mkdir()
    (tmp_path / "a.saea.html").symlink_to(tmp_path / "gone")
    os.mkfifo(tmp_path / "a.saea-2.html")
    for _ in range(2):
        assert write_page(free_name(tmp_path / "a.html"), "title", []).name == "a.saea-3.html"


def test_a_named_page_is_replaced_and_so_is_ours_under_any_name(tmp_path):
    (tmp_path / "notes.html").write_text("old")
    write_page(tmp_path / "plain", "old", [])
    for name in ("notes.html", "plain"):
        assert "<h1>new</h1>" in write_page(tmp_path / name, "new", []).read_text("utf-8")


def test_a_page_never_replaces_another_kind_of_file(tmp_path):
    store, link = tmp_path / "study.db", tmp_path / "link.html"
    store.write_text("paid for")
    link.symlink_to(store)
    for path, cause in [
        (store, "not an HTML"),
        (link, "not an HTML"),
        (tmp_path, "not an HTML"),
        (store / "a.html", "Cannot write"),
    ]:
        with pytest.raises(ValueError, match=cause):
            write_page(path, "title", [])
    assert store.read_text() == "paid for"
    assert set(tmp_path.iterdir()) == {store, link}
