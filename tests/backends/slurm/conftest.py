import os
import shutil
import subprocess

import pytest

from tests.backends.slurm import cluster


@pytest.fixture(scope="session")
def configuration(tmp_path_factory):
    """One cluster serves all of xdist's workers, and ends with the process that leads them."""
    if reason := cluster.obstacle():
        pytest.skip(reason)
    base = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        return cluster.start(base.parent / "slurm", os.getppid())
    return cluster.start(base / "slurm", os.getpid())


class Admin:
    """Slurm's own commands, and stand-ins for them that only saea sees."""

    def __init__(self, folder, lock):
        self.folder, self._lock, self._path = folder, lock, os.environ["PATH"]
        self.bin = folder / "bin"
        self.bin.mkdir()

    def __call__(self, name, *arguments):
        argv = [shutil.which(name, path=self._path), *map(str, arguments)]
        return subprocess.check_output(argv, text=True, cwd=self.folder).strip()

    def jobs(self, *states):
        """The ids of this test's jobs, oldest first."""
        lines = self("squeue", "-h", f"--states={','.join(states) or 'all'}", "-o%i %Z")
        mine = [line for line in lines.splitlines() if f" {self.folder}/" in f"{line}/"]
        return sorted(int(line.split()[0]) for line in mine)

    def wrap(self, name, script):
        """In the script, $real is the command itself."""
        real = shutil.which(name, path=self._path)
        (self.bin / name).write_text(f"#!/bin/bash\nreal={real}\n{script}\n")
        (self.bin / name).chmod(0o755)

    def have_the_cluster(self):
        """For a test that disturbs every job."""
        import fcntl

        fcntl.flock(self._lock, fcntl.LOCK_EX)


@pytest.fixture
def slurm(configuration, tmp_path, monkeypatch):
    import fcntl

    for name in os.environ.keys() - cluster.environment(configuration).keys():
        monkeypatch.delenv(name)
    monkeypatch.setenv("SLURM_CONF", str(configuration))
    monkeypatch.chdir(tmp_path)
    with configuration.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        admin = Admin(tmp_path, lock)
        monkeypatch.setenv("PATH", f"{admin.bin}:{os.environ['PATH']}")
        yield admin
        if left := admin.jobs("PENDING", "RUNNING"):
            admin("scancel", "--quiet", *left)  # one may have ended meanwhile
