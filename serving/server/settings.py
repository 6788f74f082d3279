"""The server's flags, which are TF Serving's wherever it has one, checked before any loading."""

import argparse
from dataclasses import dataclass, field, replace
from typing import Any

import grpc
from google.protobuf import text_format
from tensorflow_serving.config.model_server_config_pb2 import ModelConfig, ModelServerConfig

from serving.errors import ServingError
from serving.protos import MESSAGES
from serving.startup import available_cores, number, read_file, require_folder

METRICS_PATH = "/monitoring/prometheus/metrics"


@dataclass(frozen=True)
class Batching:
    """The fields of TF Serving's BatchingParameters. `merge` is its --enable_batching."""

    max_batch_size: int = 256
    batch_timeout_micros: int = 20000
    max_enqueued_batches: int = 8
    num_batch_threads: int = field(default_factory=available_cores)
    merge: bool = True


@dataclass(frozen=True)
class Settings:
    flags: argparse.Namespace
    models: list[ModelConfig]
    batching: Batching
    credentials: grpc.ServerCredentials | None
    metrics_path: str | None


def read_settings(argv: list[str] | None = None) -> Settings:
    flags = _parser().parse_args(argv)
    if flags.port == flags.rest_api_port:
        raise ServingError("--port and --rest_api_port must differ.")
    return Settings(
        flags,
        _models(flags),
        replace(_batching(flags.batching_parameters_file), merge=flags.enable_batching),
        _credentials(flags.ssl_config_file),
        _metrics_path(flags.monitoring_config_file),
    )


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m serving.server",
        description="Serve exports over TF Serving's gRPC and REST protocols, with a chat page.",
        formatter_class=argparse.ArgumentDefaultsHelpFormatter,
        allow_abbrev=False,
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--model_base_path", help="a run's export/ folder, or the run folder")
    source.add_argument("--model_config_file", help="a ModelServerConfig: models, versions, labels")
    add = parser.add_argument

    def switch(name: str, text: str) -> None:
        add(name, type=_boolean, nargs="?", const=True, default=True, metavar="BOOL", help=text)

    count = number(int, 0, 2**31 - 1)
    add("--model_name", default="rejoinder", help="the name that requests give")
    add("--host", default="127.0.0.1", help="where to listen; there is no authentication")
    add("--allow_host", action="append", default=[], help="a proxy's name, for HTTP on loopback")
    add("--port", type=number(int, 1, 65535), default=8500, help="gRPC")
    add("--rest_api_port", type=number(int, 0, 65535), default=8501, help="HTTP; 0 turns it off")
    add("--rest_api_timeout_in_ms", type=number(int, 1), default=30000, help="a REST deadline")
    add("--max_request_bytes", type=number(int, 1, 2**31 - 1), default=2**20, help="size limit")
    add("--drain_seconds", type=count, default=25, help="time to finish requests after SIGTERM")
    add("--idle_seconds", type=number(int, 1, 86400), default=60, help="closes silent connections")
    add("--file_system_poll_wait_seconds", type=number(float, -1), default=1, help="0: never poll")
    switch("--enable_batching", "run concurrent requests together")
    switch("--enable_model_warmup", "replay a version's warm-up requests before serving it")
    switch("--enable_grpc_healthcheck_service", "offer grpc.health.v1.Health")
    add("--batching_parameters_file", help="a BatchingParameters: batch and queue limits")
    add("--monitoring_config_file", help="a MonitoringConfig: moves or hides the metrics")
    add("--ssl_config_file", help="an SSLConfig: TLS on the gRPC port")
    add("--tensorflow_intra_op_parallelism", type=count, help="0: all cores; default: 1 if small")
    add("--tensorflow_inter_op_parallelism", type=count, default=0, help="0: no shared pool")
    return parser


def _boolean(text: str) -> bool:
    if text.lower() not in ("true", "false", "1", "0"):
        raise argparse.ArgumentTypeError(f"{text!r} is neither true nor false")
    return text.lower() in ("true", "1")


def _read(path: str, message: Any) -> Any:
    try:
        return text_format.Parse(read_file(path).decode("utf-8-sig"), message())
    except UnicodeDecodeError:
        raise ServingError(f"{path} is not UTF-8 text.") from None
    except text_format.ParseError as error:
        # The parser's own message quotes the line, which in an SSLConfig is a private key.
        raise ServingError(
            f"{path}, line {error.GetLine()}: cannot read this as a {message.__name__} in protobuf "
            f"text format. The fields supported are {', '.join(message.DESCRIPTOR.fields_by_name)}."
        ) from None


def _models(flags: argparse.Namespace) -> list[ModelConfig]:
    if path := flags.model_config_file:
        models = list(_read(path, ModelServerConfig).model_config_list.config)
        if not models or len({model.name for model in models} - {""}) != len(models):
            raise ServingError(f"{path} must list one model or more, each with its own name.")
    else:
        models = [ModelConfig(name=flags.model_name, base_path=flags.model_base_path)]
    for model in models:
        require_folder(model.base_path)
    return models


def _batching(path: str | None) -> Batching:
    if not path:
        return Batching()
    fields = _read(path, MESSAGES["BatchingParameters"]).ListFields()
    values = {key.name: wrapper.value for key, wrapper in fields}
    for name, value in values.items():
        if value < (least := 0 if name == "batch_timeout_micros" else 1):
            raise ServingError(f"{path}: {name} must be {least} or more.")
    return Batching(**values)


def _credentials(path: str | None) -> grpc.ServerCredentials | None:
    if not path:
        return None
    config = _read(path, MESSAGES["SSLConfig"])
    if not all("-----BEGIN" in pem for pem in (config.server_key, config.server_cert)):
        raise ServingError(f"{path}: server_key and server_cert must hold PEM text, not paths.")
    if config.client_verify and not config.custom_ca:
        raise ServingError(f"{path}: client_verify needs custom_ca.")
    return grpc.ssl_server_credentials(
        [(config.server_key.encode(), config.server_cert.encode())],
        config.custom_ca.encode() or None,
        config.client_verify,
    )


def _metrics_path(path: str | None) -> str | None:
    if not path:
        return METRICS_PATH
    config = _read(path, MESSAGES["MonitoringConfig"]).prometheus_config
    if config.path and not config.path.startswith("/"):
        raise ServingError(f"{path}: the metrics path must start with a slash.")
    return (config.path or METRICS_PATH) if config.enable else None
