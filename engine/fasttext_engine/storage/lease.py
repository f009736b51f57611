"""Keeping a mapped file's bytes when another program writes to the file.

A mapping shows whatever the file holds now, and reading past the end of a shortened file kills
the process. Under a read lease (see fcntl(2); Linux only), whoever opens the file for writing has
to wait for us. A thread notices that, puts a private copy in the mapping's place, and lets go.

That thread runs a kernel, because the writer may be holding the GIL: fastText's `save_model` does.
"""

import ctypes
import mmap
import os
import signal
import sys
import threading
import time
import weakref
from typing import Literal

import numpy as np
from numba.types import ExternalFunction, int32, int64

from fasttext_engine.compute.arrays import Ints
from fasttext_engine.compute.jit import kernel, specialised
from fasttext_engine.errors import ModelFileError

# Linux's own numbers.
F_SETOWN, F_SETSIG, F_SETLEASE, F_GETLEASE, F_RDLCK, F_UNLCK = 8, 10, 1024, 1025, 0, 2
PROT_READ, PROT_WRITE, MAP_PRIVATE_ANONYMOUS, MAP_FIXED, MAP_FAILED = 1, 2, 0x22, 0x10, -1
MREMAP_TO_ADDRESS = 3
# A lease holds up only this machine's writers. These are ext4, XFS, Btrfs, tmpfs, overlay and ZFS.
LOCAL_FILE_SYSTEMS = (0xEF53, 0x58465342, 0x9123683E, 0x01021994, 0x794C7630, 0x2FC12FC1)

POLL_MICROSECONDS = 10_000
STATE, RELEASE = 0, 1  # the flags that Python and the thread share
STARTING, WATCHING, COPYING, ENDED, LOST = range(5)

_fcntl = ExternalFunction("fcntl", int32(int32, int32, int32))
_usleep = ExternalFunction("usleep", int32(int32))
_pread = ExternalFunction("pread", int64(int32, int64, int64, int64))
_mmap = ExternalFunction("mmap", int64(int64, int64, int32, int32, int32, int64))
_mremap = ExternalFunction("mremap", int64(int64, int64, int64, int32, int64))
_munmap = ExternalFunction("munmap", int32(int64, int64))

_held: "weakref.WeakSet[Lease]" = weakref.WeakSet()


@kernel
def _replace_with_copy(descriptor: int, address: int, size: int) -> bool:
    """If that fails, leave zeros there, which cannot kill whoever reads them."""
    copy = _mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE_ANONYMOUS, -1, 0)
    if copy != MAP_FAILED:
        done, count = 0, 1
        while done < size and count > 0:
            count = _pread(descriptor, copy + done, size - done, done)
            done += count
        if done == size and _mremap(copy, size, size, MREMAP_TO_ADDRESS, address) == address:
            return True
        _munmap(copy, size)
    _mmap(address, size, PROT_READ, MAP_PRIVATE_ANONYMOUS | MAP_FIXED, -1, 0)
    return False


@kernel
def _watch(descriptor: int, address: int, size: int, flags: Ints) -> None:
    flags[STATE] = WATCHING
    while not flags[RELEASE] and _fcntl(descriptor, F_GETLEASE, 0) == F_RDLCK:
        _usleep(POLL_MICROSECONDS)
    flags[STATE] = COPYING
    is_safe = flags[RELEASE] != 0 or _replace_with_copy(descriptor, address, size)
    # Unlocking fails if the writer has stopped waiting, as it does after 45 seconds.
    was_in_time = _fcntl(descriptor, F_SETLEASE, F_UNLCK) == 0
    flags[STATE] = ENDED if is_safe and was_in_time else LOST


class MemoryMap(mmap.mmap):
    def seekable(self) -> Literal[True]:  # zipfile asks, and mmap answers only from Python 3.13
        return True


class Lease:
    """It lasts as long as the mapping that it protects."""

    def __init__(self, descriptor: int, mapping: mmap.mmap, name: str) -> None:
        self._descriptor, self._name = descriptor, name
        self._place = np.frombuffer(mapping, np.uint8).ctypes.data, len(mapping)
        self._stamp = stamp_of(descriptor)
        self._start_watching()
        weakref.finalize(mapping, self._release).atexit = False
        _held.add(self)

    def require_intact(self) -> None:
        """Call this after reading from the mapping, and before using what was read."""
        if self._flags[STATE] == WATCHING:
            return
        self._wait_while(COPYING)
        if self._flags[STATE] == LOST:
            raise ModelFileError(
                f"{self._name} was overwritten while this program was suspended or short of "
                "memory. Open the model again."
            )

    def _start_watching(self) -> None:
        flags = np.zeros(2, np.int64)
        self._flags, arguments = flags.data, (self._descriptor, *self._place, flags)
        watch = specialised(_watch, *arguments)
        threading.Thread(target=watch, args=arguments, name="lease", daemon=True).start()
        self._wait_while(STARTING)  # until then, the thread needs the GIL

    def _wait_while(self, *states: int) -> None:
        while self._flags[STATE] in states:
            time.sleep(1e-4)

    def _release(self) -> None:
        _held.discard(self)
        self._flags[RELEASE] = True
        self._wait_while(WATCHING, COPYING)
        os.close(self._descriptor)

    def _renew_after_fork(self) -> None:
        """A child has its parent's mapping but not its thread, so it needs a lease of its own."""
        if self._flags[STATE] in (ENDED, LOST):
            return
        own = _leased_descriptor(self._descriptor)
        if own is not None and stamp_of(own) == self._stamp:
            os.close(self._descriptor)
            self._descriptor = own
            self._start_watching()
            return
        if own is not None:
            os.close(own)
        is_copied = _replace_with_copy(self._descriptor, *self._place)
        is_intact = is_copied and stamp_of(self._descriptor) == self._stamp
        self._flags[STATE] = ENDED if is_intact else LOST


def stamp_of(descriptor: int) -> tuple[int, int]:
    """Return what changes when a file is written to."""
    status = os.fstat(descriptor)
    return status.st_size, status.st_mtime_ns


def map_with_lease(descriptor: int, name: str) -> tuple[mmap.mmap, Lease] | None:
    """Return None where no lease can be had, as on another user's file or a network disk."""
    if sys.platform != "linux" or _file_system(descriptor) not in LOCAL_FILE_SYSTEMS:
        return None
    specialised(_watch, 0, 0, 0, np.zeros(2, np.int64))  # no writer should wait for the compiler
    if (leased := _leased_descriptor(descriptor)) is None:
        return None
    try:
        mapping = MemoryMap(descriptor, 0, access=mmap.ACCESS_READ)
    except (OSError, ValueError):
        os.close(leased)
        return None
    return mapping, Lease(leased, mapping, name)


def _file_system(descriptor: int) -> int:
    statfs = (ctypes.c_ulong * 32)()  # its first field is the type
    ctypes.CDLL(None).fstatfs(descriptor, statfs)
    return statfs[0]


def _leased_descriptor(descriptor: int) -> int | None:
    """Open the same file anew, since a lease is shared by every duplicate of a descriptor."""
    import fcntl

    try:
        own = os.open(f"/proc/self/fd/{descriptor}", os.O_RDONLY | os.O_NONBLOCK)
    except OSError:
        return None
    try:
        # A waiting writer is announced by a signal that kills. Make it one that is ignored, and
        # then have it sent to nobody.
        fcntl.fcntl(own, F_SETSIG, signal.SIGURG)
        fcntl.fcntl(own, F_SETLEASE, F_RDLCK)
        fcntl.fcntl(own, F_SETOWN, 0)
    except OSError:
        os.close(own)
        return None
    return own


def _renew_all() -> None:
    for lease in list(_held):
        lease._renew_after_fork()


if sys.platform == "linux":
    os.register_at_fork(after_in_child=_renew_all)
