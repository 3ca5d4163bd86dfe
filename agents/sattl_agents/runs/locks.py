"""Keeps two processes from working in one folder of a run or of a study.

The operating system's lock is used where there is one, since it ends with its process, however that ends. Some
cluster file systems have none. There the holder takes a lease (Gray and Cheriton 1989): a file that it keeps
refreshing, and that another process may take over once the refreshing has stopped.
"""

import errno
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLease, Timeout

from sattl.errors import SattlError
from sattl.files import make_empty_folder

LEASE_SECONDS = 30.0  # how long a lease outlasts a holder that was killed on another machine

# What `flock` answers on Lustre without its flock option, on NFS without a lock daemon, and on some FUSE mounts.
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)

log = logging.getLogger("sattl")


class LockableFolder:
    """A folder in which one process at a time may work.

    Attributes:
        path: the folder.
        description: the file that marks it as a run's or a study's.
    """

    path: Path
    description: Path
    _lock: BaseFileLock | None = None

    @contextmanager
    def locked(self, wait: bool = False, name: str = ".lock") -> Iterator[None]:
        """Hold the lock `name`. If another process has it, wait or raise. A thread that has it may take it again."""
        try:
            lock = _acquire(self.path.resolve() / name, wait)
        except Timeout:
            raise SattlError(f"another process is at work in {self.path}. Wait for it, or stop it.") from None
        except OSError as error:
            raise SattlError(f"cannot write in {self.path}: {error.strerror}") from None
        outer = self._lock
        self._lock = lock
        try:
            yield
        finally:
            self._lock = outer
            lock.release()

    @contextmanager
    def claimed(self, wait: bool = False) -> Iterator[None]:
        """Make the folder if need be, and lock it. One that holds anything else is left untouched."""
        make_empty_folder(self.path, unless=self.description)
        with self.locked(wait):
            yield

    def require_lock_kept(self) -> None:
        """Raise if the lease was lost, as happens when a suspended process is taken for a dead one."""
        if isinstance(self._lock, SoftFileLease) and self._lock.compromise:
            raise SattlError(f"this process has lost its lock on {self.path}, where another may be at work.")


def _acquire(path: Path, wait: bool) -> BaseFileLock:
    """Take the operating system's lock on `path`, or else a lease beside it. Raises `Timeout` if it is in use."""
    lock = FileLock(path, is_singleton=True, fallback_to_soft=False)
    try:
        lock.acquire(timeout=-1 if wait else 0)
        return lock
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise

    lease = SoftFileLease(f"{path}.lease", is_singleton=True, lease_duration=LEASE_SECONDS)
    try:
        lease.acquire(timeout=0)
    except Timeout:
        patience = 1.5 * LEASE_SECONDS  # only watching a lease tells whether its holder is alive
        log.info("%s is locked. If its process has died, this goes on within %.0f s.", path.parent, patience)
        lease.acquire(timeout=-1 if wait else patience)
    return lease
