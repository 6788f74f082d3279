"""The server's life: load, listen, watch for new versions, and drain on a signal."""

import asyncio
import logging

import grpc
from aiohttp import web
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from serving.errors import ServingError
from serving.server.batching import Batcher
from serving.server.grpc_api import add_services
from serving.server.http_api import HttpApi
from serving.server.service import Service
from serving.server.settings import Settings
from serving.server.versions import Versions

log = logging.getLogger(__name__)
# For a peer that never ends its handshake, one with no call, and one that goes silent in a call.
_GRPC_TIMEOUTS = (
    "server_handshake_timeout_ms",
    "max_connection_idle_ms",
    "keepalive_time_ms",
    "http2.ping_timeout_ms",
)


async def serve(settings: Settings, stop: asyncio.Event) -> None:
    """Listens only once every model can answer. After `stop`, accepted requests still finish."""
    flags = settings.flags
    models = {model.name: Versions(model, flags.enable_model_warmup) for model in settings.models}
    for versions in models.values():
        await asyncio.to_thread(versions.refresh)  # The loop stays free to hear a signal.
    service = Service(models, Batcher(settings.batching), flags.max_request_bytes)
    checks = health.aio.HealthServicer()
    grpc_server = await _start_grpc(service, settings, checks)
    http_server = await _start_http(service, settings)
    async with asyncio.TaskGroup() as group:
        background = [group.create_task(service.batcher.run())]
        if (seconds := flags.file_system_poll_wait_seconds) > 0:
            background += [group.create_task(_watch(model, seconds)) for model in models.values()]
        await stop.wait()
        log.info("Stopping: finishing the requests in progress.")
        service.draining = True
        await checks.enter_graceful_shutdown()
        await asyncio.gather(grpc_server.stop(flags.drain_seconds), http_server.cleanup())
        for task in background:
            task.cancel()


async def _start_grpc(
    service: Service, settings: Settings, checks: health.aio.HealthServicer
) -> grpc.aio.Server:
    flags = settings.flags
    server = grpc.aio.server(
        options=[
            ("grpc.max_receive_message_length", flags.max_request_bytes),
            # Otherwise a second server on the same port silently takes half of the requests.
            ("grpc.so_reuseport", 0),
            *((f"grpc.{name}", 1000 * flags.idle_seconds) for name in _GRPC_TIMEOUTS),
        ]
    )
    if flags.enable_grpc_healthcheck_service:
        health_pb2_grpc.add_HealthServicer_to_server(checks, server)
        for name in ("ModelService", "PredictionService"):
            await checks.set(name, health_pb2.HealthCheckResponse.SERVING)
    add_services(server, service, [health.SERVICE_NAME] * flags.enable_grpc_healthcheck_service)
    address = _address(flags.host, flags.port)
    try:
        if settings.credentials:
            server.add_secure_port(address, settings.credentials)
        else:
            server.add_insecure_port(address)
    except RuntimeError:
        keys = ", and the key and certificate" if settings.credentials else ""
        raise ServingError(f"Cannot listen on {address}. Check --host and --port{keys}.") from None
    await server.start()
    log.info("gRPC%s: %s", " with TLS" if settings.credentials else "", address)
    return server


async def _start_http(service: Service, settings: Settings) -> web.AppRunner:
    flags = settings.flags
    # aiohttp's own log quotes the bytes of a malformed request, which may hold a post.
    logging.getLogger("aiohttp.server").addFilter(_without_request)
    runner = web.AppRunner(
        HttpApi(service, settings).app,
        access_log=None,
        handler_cancellation=True,
        # aiohttp would go on inflating the rest of a body that has been refused as too large.
        auto_decompress=False,
        keepalive_timeout=flags.idle_seconds,  # It runs until a request's headers are whole.
        shutdown_timeout=flags.drain_seconds,
    )
    await runner.setup()
    if flags.rest_api_port:
        await web.TCPSite(runner, flags.host, flags.rest_api_port).start()
        log.info("REST and the chat page: http://%s", _address(flags.host, flags.rest_api_port))
    return runner


def _without_request(record: logging.LogRecord) -> bool:
    if record.exc_info and record.exc_info[0]:
        record.msg, record.args = "An HTTP request failed with %s.", (record.exc_info[0].__name__,)
        record.exc_info = None
    return True


def _address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


async def _watch(versions: Versions, seconds: float) -> None:
    last_problem = None
    while True:
        await asyncio.sleep(seconds)
        try:
            await asyncio.to_thread(versions.refresh)
            last_problem = None
        except Exception as error:  # No trouble with the file system is worth an outage.
            if str(error) != last_problem:
                log.warning("Keeping the versions in service. %s", error)
            last_problem = str(error)
