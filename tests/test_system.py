"""What Windows does otherwise, as far as any system can show it."""

import os
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest

from saea import system
from saea.backends.streams import Relay
from saea.history.connections import uri_of
from saea.record import Cause
from saea.simulators.outcome import died


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(system, "WINDOWS", True)


def refuse(*_):
    raise PermissionError


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PurePosixPath("/a b/s?.db"), "file:///a%20b/s%3F.db"),
        (PureWindowsPath(r"C:\a b\s.db"), "file:///C:/a%20b/s.db"),
        (PureWindowsPath(r"\\server\share\s.db"), "file:////server/share/s.db"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*as_uri:DeprecationWarning")
def test_sqlite_gets_no_host(path, uri):
    assert uri_of(path, "ro") == f"{uri}?mode=ro"


def test_a_file_in_use_is_tried_again_but_not_for_ever(windows, monkeypatch):
    monkeypatch.setattr(system, "_PAUSES", (0, 0))
    answers = [refuse, refuse, lambda: "done"]
    assert system.patiently(lambda: answers.pop(0)()) == "done"
    with pytest.raises(PermissionError):
        system.patiently(refuse)


@pytest.mark.parametrize("same_disk", [True, False])
def test_a_link_needs_no_privilege(windows, monkeypatch, tmp_path, same_disk):
    monkeypatch.setattr(Path, "symlink_to", refuse)
    monkeypatch.setattr(os, "link", os.link if same_disk else refuse)
    (tmp_path / "mesh").mkdir()
    (original := tmp_path / "mesh/m").write_text("nodes")
    system.link(original.parent, tmp_path / "folder", "mesh")
    system.link(original, tmp_path / "file", "mesh/m")
    for file in (tmp_path / "folder/m", tmp_path / "file"):
        assert file.read_text() == "nodes" and file.samefile(original) == same_disk


def test_a_program_is_found_without_its_ending_and_only_on_the_path(windows, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bin").mkdir()
    for name in ("here.bat", "bin/ccx_2.20", "bin/ccx_2.20.bat", "bin/ccx_2.20.exe", "bin/notes"):
        (tmp_path / name).touch()
    path = f'{os.pathsep}"{tmp_path / "bin"}"'
    assert system.on_the_path("ccx_2.20", path) == str(tmp_path / "bin/ccx_2.20.exe")
    assert system.on_the_path("here", path) is system.on_the_path("notes", path) is None


def test_a_command_to_copy_suits_cmd(windows):
    argv = ["saea", r"C:\a\s.toml", r"C:\a b\s.toml", r"C:\R&D\s.toml"]
    assert system.typed(argv) == r'saea C:\a\s.toml "C:\a b\s.toml" "C:\R&D\s.toml"'


def test_a_status_tells_a_crash_from_an_exit():
    assert [died("ccx", status) for status in (0, 1, 255, 2**32 - 1)] == 4 * [None]
    assert died("ccx", 0xC0000409) == (Cause.ERROR, "ccx crashed (status 0xC0000409)")
    assert died("ccx", 0xC000013A).cause is Cause.MACHINE


def test_a_relay_passes_each_line_on_once_and_keeps_none(capsys):
    relay = Relay("stdout")
    for step in (relay.pass_on, relay.drain, relay.drain):
        os.write(relay.file.fileno(), "ΔT\r\n".encode())
        step()
    assert os.fstat(relay.file.fileno()).st_size == 0
    relay.close()
    assert capsys.readouterr().out == 3 * "ΔT\n"
