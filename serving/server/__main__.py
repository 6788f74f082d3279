"""The server command: checks its flags and ports, then serves until a signal."""

import asyncio
import logging
import os
import signal
import socket

import uvloop

from serving.errors import ServingError, run_command
from serving.server.settings import Settings, read_settings
from serving.startup import start_tensorflow, threads_within_an_op


def check_port(host: str, port: int, flag: str) -> None:
    """Says that a port is taken now, not after the model has loaded."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise ServingError(f"Cannot listen: {error.strerror}. Change {flag} or --host.") from None


async def serve_until_signal(settings: Settings) -> None:
    from serving.server.lifecycle import serve

    loop, stop = asyncio.get_running_loop(), asyncio.Event()

    def drain() -> None:
        stop.set()
        loop.call_later(settings.flags.drain_seconds, os._exit, 0)

    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, drain)
    await serve(settings, stop)
    # An ordinary exit waits for every thread, and nothing can interrupt one that runs a model.
    os._exit(0)


def main() -> None:
    settings = read_settings()
    flags = settings.flags
    check_port(flags.host, flags.port, "--port")
    if flags.rest_api_port:
        check_port(flags.host, flags.rest_api_port, "--rest_api_port")
    if (threads := flags.tensorflow_intra_op_parallelism) is None:
        threads = threads_within_an_op(*(model.base_path for model in settings.models))
    os.environ["TF_NUM_INTRAOP_THREADS"] = str(threads)
    os.environ["TF_NUM_INTEROP_THREADS"] = str(flags.tensorflow_inter_op_parallelism)
    start_tensorflow()
    logging.basicConfig(format="%(asctime)s %(message)s", force=True)
    logging.getLogger("serving").setLevel(logging.INFO)
    uvloop.run(serve_until_signal(settings))


if __name__ == "__main__":
    run_command(main)
