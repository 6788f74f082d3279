"""Keeps a second job out of a run folder that is in use."""

import fcntl
import os
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import tensorflow as tf

from trainer.errors import InputError
from trainer.run import storage

LOCK = ".lock"
RENEWAL_SECONDS = 5.0


@contextmanager
def locked(folder: str) -> Iterator[None]:
    """Makes the folder if need be, and removes it again if the job leaves nothing in it."""
    local = folder.removeprefix("file://")
    with _lease(folder) if "://" in local else _file_lock(local):
        yield


@contextmanager
def _file_lock(folder: str) -> Iterator[None]:
    """The system frees this lock when its holder dies, however that happens."""
    is_new = not os.path.exists(folder)
    try:
        os.makedirs(folder, exist_ok=True)
    except (NotADirectoryError, FileNotFoundError, PermissionError) as error:
        raise InputError(f"--model_dir {folder}: {error.strerror}. Choose another.") from None
    with open(f"{folder}/{LOCK}", "a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise _in_use(folder) from None
        try:
            yield
        finally:
            if is_new and os.listdir(folder) == [LOCK]:
                os.remove(file.name)
                os.rmdir(folder)


@contextmanager
def _lease(folder: str) -> Iterator[None]:
    """Object stores have no locks. The holder rewrites a file, and a newcomer watches it."""
    path, ended = f"{folder}/{LOCK}", threading.Event()

    def content() -> bytes:
        with suppress(tf.errors.NotFoundError):
            return storage.read(path)
        return b""

    def renew() -> None:
        while not ended.wait(RENEWAL_SECONDS):
            with suppress(tf.errors.OpError):  # One lost renewal does not lose the lease.
                storage.write(path, uuid.uuid4().hex)

    if seen := content():
        time.sleep(3 * RENEWAL_SECONDS)
        if content() not in (seen, b""):
            raise _in_use(folder)
    claim = uuid.uuid4().hex.encode()
    storage.write(path, claim)
    time.sleep(RENEWAL_SECONDS / 5)  # Of two that start together, the later claim stands.
    if content() != claim:
        raise _in_use(folder)
    renewer = threading.Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        ended.set()
        renewer.join()
        tf.io.gfile.remove(path)


def _in_use(folder: str) -> InputError:
    return InputError(
        f"{folder} is in use by another job. Wait for it, or choose another --model_dir."
    )
