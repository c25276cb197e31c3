"""The page of a running study, on a clock that the test winds."""

import pytest

from saea.report.live import SHARE, LivePage
from tests.report.studies import of


class Rig:
    def __init__(self, folder, cost=1.0):
        self.now, self.cost, self.writes, self.said, self.error = 0.0, cost, 0, [], None
        self.page = LivePage(folder / "s.html", self.result, self.said.append, lambda: self.now)

    def result(self):
        self.now += self.cost
        self.writes += 1
        if self.error:
            raise self.error
        return of([(1, 2)], name=f"version {self.writes}")

    def run(self, seconds, news=None):
        for _ in range(seconds):
            self.now += 1
            self.page.refresh(self.now if news is None else news)


@pytest.mark.parametrize("cost", [1, 5])
def test_it_takes_a_small_share_of_the_time(tmp_path, cost):
    rig = Rig(tmp_path, cost)
    rig.run(100 * cost)
    assert 2 <= rig.writes <= 1 + SHARE * rig.now / cost
    assert f"<h1>version {rig.writes}</h1>" in (tmp_path / "s.html").read_text("utf-8")
    assert rig.said == [f"To watch, open {tmp_path / 's.html'}"]


def test_a_short_study_and_one_without_news_are_left_in_peace(tmp_path):
    rig = Rig(tmp_path)
    rig.run(1)
    rig.page.close()
    assert rig.writes == 0
    rig.run(1000, news="the same")
    assert rig.writes == 1
    rig.page.close()
    assert rig.writes == 2


def test_a_failure_is_told_once_and_the_page_catches_up(tmp_path):
    rig = Rig(tmp_path)
    (tmp_path / "s.html").write_text("mine")
    rig.error = MemoryError("no room")
    rig.run(100, news=1)
    assert rig.said == ["The study goes on, but its page is not up to date: no room"]
    assert rig.writes == 3
    rig.error = None
    rig.run(100, news=1)
    assert rig.page.path == tmp_path / "s.saea.html"
    assert (tmp_path / "s.html").read_text() == "mine"
