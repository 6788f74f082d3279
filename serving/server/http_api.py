"""TF Serving's REST routes, with health, metrics and the chat page."""

import asyncio
import ipaddress

import prometheus_client
from aiohttp import web
from aiohttp.typedefs import Handler
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from grpc import StatusCode
from tensorflow_serving.apis.model_pb2 import ModelSpec

from serving.errors import ServingError
from serving.server import rest_json
from serving.server.metrics import measured
from serving.server.service import Service
from serving.server.settings import Settings
from serving.static_page import page_routes

_HTTP_STATUS = {
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.FAILED_PRECONDITION: 400,
    StatusCode.PERMISSION_DENIED: 403,
    StatusCode.NOT_FOUND: 404,
    StatusCode.RESOURCE_EXHAUSTED: 413,
    StatusCode.UNAVAILABLE: 503,
    StatusCode.DEADLINE_EXCEEDED: 504,
}


class HttpApi:
    def __init__(self, service: Service, settings: Settings) -> None:
        self.service = service
        self.flags = settings.flags
        self.app = web.Application(
            middlewares=[self.guard], client_max_size=service.max_request_bytes
        )
        routes = self.app.router
        for suffix in ("", "/versions/{version:[0-9]{1,18}}", "/labels/{label:[^/:]+}"):
            path = "/v1/models/{name:[^/:]+}" + suffix
            routes.add_get(path, self.status)
            routes.add_get(path + "/metadata", self.metadata)
            routes.add_post(path + ":predict", self.predict)
        routes.add_get("/healthz", self.health)
        if settings.metrics_path:
            routes.add_get(settings.metrics_path, self.metrics)
        routes.add_routes(page_routes("serving", "chat"))

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            self._check_host(request)
            return await handler(request)
        except ServingError as error:
            status = _HTTP_STATUS.get(error.code, 500)
            return web.json_response({"error": str(error)[:500]}, status=status)
        except web.HTTPClientError as error:
            message = f"{error.reason}. Predictions are at POST /v1/models/NAME:predict."
            return web.json_response({"error": message}, status=error.status)

    async def predict(self, request: web.Request) -> web.Response:
        limit = self.flags.rest_api_timeout_in_ms
        with measured("rest"):
            try:
                async with asyncio.timeout(limit / 1000):
                    raw = await request.read()
                    if request.headers.get("Content-Encoding", "identity") != "identity":
                        raw = rest_json.decompress(raw, request.client_max_size)
                    body = rest_json.parse_body(raw)
                    target = self.service.find(_spec(request, body["signature_name"]))
                    inputs = rest_json.read_inputs(body, target, self.service.batcher.check_size)
                    outputs = await self.service.predict(target, inputs)
            except TimeoutError:
                message = f"No answer within {limit} ms (--rest_api_timeout_in_ms)."
                raise ServingError(message, StatusCode.DEADLINE_EXCEEDED) from None
            except web.HTTPRequestEntityTooLarge:
                raise rest_json.too_large(request.client_max_size) from None
            except web.RequestPayloadError:
                raise ServingError("The body is cut short or malformed.") from None
        return web.json_response(text=rest_json.write_outputs(body, outputs))

    async def status(self, request: web.Request) -> web.Response:
        return web.json_response(_to_json(self.service.status(_spec(request))))

    async def metadata(self, request: web.Request) -> web.Response:
        answer = _to_json(self.service.metadata(_spec(request)))
        del answer["metadata"]["signature_def"]["@type"]
        return web.json_response(answer)

    async def health(self, _: web.Request) -> web.Response:
        if self.service.draining:
            raise ServingError("The server is stopping.", StatusCode.UNAVAILABLE)
        models = {name: list(model.available) for name, model in self.service.models.items()}
        return web.json_response({"models": models})

    async def metrics(self, _: web.Request) -> web.Response:
        headers = {"Content-Type": prometheus_client.CONTENT_TYPE_LATEST}
        return web.Response(body=prometheus_client.generate_latest(), headers=headers)

    def _check_host(self, request: web.Request) -> None:
        """Any web site can point its own name at 127.0.0.1, and so read a private model."""
        try:
            name = request.url.host or ""
        except ValueError:
            raise ServingError("The Host header is malformed.") from None
        if _is_loopback(self.flags.host) and not (
            _is_loopback(name) or name in self.flags.allow_host
        ):
            message = f"Use localhost, or start the server with --allow_host {name}."
            raise ServingError(message, StatusCode.PERMISSION_DENIED)


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _spec(request: web.Request, signature: str = "") -> ModelSpec:
    path = request.match_info
    spec = ModelSpec(name=path["name"], signature_name=signature)
    if "version" in path:
        spec.version.value = int(path["version"])
    if "label" in path:
        spec.version_label = path["label"]
    return spec


def _to_json(message: Message) -> dict:
    return MessageToDict(
        message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )
