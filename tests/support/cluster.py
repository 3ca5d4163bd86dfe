"""A real one-node Slurm cluster in a temporary folder, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={root}/munge.socket,cred_expire=10
StateSaveLocation={root}/state
SlurmdSpoolDir={root}/spool
SlurmctldPidFile={root}/slurmctld.pid
SlurmdPidFile={root}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
KillWait=2
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=4000 State=UNKNOWN
MaxArraySize=2
PartitionName=main Nodes=ALL Default=YES State=UP
PartitionName=brief Nodes=ALL MaxTime=5 Hidden=YES State=UP
"""


def why_unavailable():
    if missing := [name for name in ("munged", "slurmctld", "slurmd", "sbatch") if not shutil.which(name)]:
        return f"Slurm is not installed: there is no {missing[0]}"
    return "starting a Slurm cluster needs root" if os.geteuid() else ""


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        return one.getsockname()[1], other.getsockname()[1]


@contextmanager
def slurm_cluster(monkeypatch):
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        host = socket.gethostname().partition(".")[0]
        (root / "slurm.conf").write_text(CONFIGURATION.format(host=host, root=root, ports=free_ports()))
        (root / "munge.key").touch(0o600)
        (root / "munge.key").write_bytes(os.urandom(128))
        monkeypatch.setenv("SLURM_CONF", str(root / "slurm.conf"))

        def start(*command):
            daemon = subprocess.Popen(command)
            stack.callback(daemon.wait)
            stack.callback(daemon.terminate)

        files = (f"--{name}-file={root}/munge.{name}" for name in ("key", "pid", "seed"))
        start("munged", "--foreground", "--force", f"--socket={root}/munge.socket", *files)
        wait_until((root / "munge.socket").exists, 20)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_until(lambda: b"idle\n" in subprocess.run(["sinfo", "-ho%T"], capture_output=True).stdout, 60)
        stack.callback(subprocess.run, ["scancel", "--signal=KILL", "--full", "--user=root"])
        yield
