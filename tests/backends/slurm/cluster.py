"""A real Slurm of one node and without accounting, on loopback. All its files are in one folder.

Run as a script, with that folder and a process id, this keeps the daemons until the process ends.
"""

import ipaddress
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

CPUS = 64
NODE = socket.gethostname().partition(".")[0]
_PATH = f"{os.environ['PATH']}{os.pathsep}/usr/sbin"
_CONFIGURATION = """\
ClusterName=test
SlurmctldHost={node}({address})
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.sock,cred_expire=5
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
ReturnToService=2
KillWait=5
NodeName={node} NodeAddr={address} CPUs={cpus} RealMemory=400000
PartitionName=main Nodes=ALL Default=YES
PartitionName=graceful Nodes=ALL GraceTime=60
PartitionName=urgent Nodes=ALL PriorityTier=9
"""


def obstacle():
    """Why no cluster can be started here, if so."""
    if sys.platform != "linux" or os.getuid():
        return "Slurm's daemons need Linux and root"
    if not all(shutil.which(x, path=_PATH) for x in ("sbatch", "slurmctld", "slurmd", "munged")):
        return "Slurm is not installed"
    with suppress(OSError):
        if ipaddress.ip_address(_address()).is_loopback:
            return None
    return "Slurm would listen at the address of this host's name, which is not a loopback one"


def _address():
    return socket.gethostbyname(socket.gethostname())


def start(folder, owner):
    """The configuration file, once the node takes jobs. The first to ask starts the cluster."""
    file = folder / "slurm.conf"
    with suppress(FileExistsError):
        folder.mkdir()
        script = ["sh", "-c", '"$@" > keeper.log 2>&1 &', "sh", sys.executable, __file__]
        subprocess.run([*script, folder, str(owner)], cwd=folder, start_new_session=True)
    deadline = time.monotonic() + 60
    while not (file.exists() and _ask(file, "sinfo", "-ho%t").strip() in ("idle", "mix", "alloc")):
        if time.monotonic() > deadline:
            raise RuntimeError(f"Slurm did not start:\n{(folder / 'keeper.log').read_text()}")
        time.sleep(0.2)
    return file


def environment(file):
    """This process's, with nothing that could lead to another cluster."""
    slurms = ("SLURM", "SBATCH", "SQUEUE", "SCANCEL", "SINFO", "SRUN")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(slurms)}
    return kept | {"SLURM_CONF": str(file)}


def _ask(file, *argv):
    return subprocess.run(argv, env=environment(file), capture_output=True, text=True).stdout


def _keep(folder, owner):
    with socket.create_server((_address(), 0)) as a, socket.create_server((_address(), 0)) as b:
        ports = a.getsockname()[1], b.getsockname()[1]
    for name in ("state", "spool"):
        (folder / name).mkdir()
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(1024))
    file, daemons = folder / "slurm.conf", []

    def launch(*argv):
        daemons.append(subprocess.Popen(argv, env=environment(file) | {"PATH": _PATH}))

    try:
        kinds = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        launch("munged", "--foreground", "--force", f"--socket={folder}/munge.sock", *kinds)
        while not (folder / "munge.sock").exists() and daemons[0].poll() is None:
            time.sleep(0.02)
        values = {"node": NODE, "address": _address(), "cpus": CPUS, "ports": ports}
        (folder / "draft").write_text(_CONFIGURATION.format(folder=folder, **values))
        (folder / "draft").rename(file)
        launch("slurmctld", "-D")
        launch("slurmd", "-D")
        with suppress(psutil.NoSuchProcess):
            while owner.is_running() and owner.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        _ask(file, "scancel", "--user=root")
        deadline = time.monotonic() + 15
        while _ask(file, "squeue", "-h") and time.monotonic() < deadline:
            time.sleep(0.2)
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            with suppress(subprocess.TimeoutExpired):
                daemon.wait(5)
            daemon.kill()


if __name__ == "__main__":
    _keep(Path(sys.argv[1]), psutil.Process(int(sys.argv[2])))
