"""TF Serving's text-format config files."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
from google.protobuf.wrappers_pb2 import DESCRIPTOR as WRAPPERS
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from serving.errors import ServingError
from serving.startup import read_file

# tensorflow-serving-api lacks these messages. The text format needs only names and types.
_SCHEMA = {
    "BatchingParameters": {
        "max_batch_size": ".google.protobuf.Int64Value",
        "batch_timeout_micros": ".google.protobuf.Int64Value",
        "max_enqueued_batches": ".google.protobuf.Int64Value",
        "num_batch_threads": ".google.protobuf.Int64Value",
    },
    "SSLConfig": {
        "server_key": "string",
        "server_cert": "string",
        "custom_ca": "string",
        "client_verify": "bool",
    },
    "PrometheusConfig": {"enable": "bool", "path": "string"},
    "MonitoringConfig": {"prometheus_config": ".PrometheusConfig"},
}


def _message_classes() -> dict[str, Any]:
    file = descriptor_pb2.FileDescriptorProto(
        name="configs.proto", syntax="proto3", dependency=[WRAPPERS.name]
    )
    for name, fields in _SCHEMA.items():
        message = file.message_type.add(name=name)
        for number, (field, kind) in enumerate(fields.items(), 1):
            typed = {"type_name": kind} if "." in kind else {"type": f"TYPE_{kind.upper()}"}
            message.field.add(name=field, number=number, **typed)
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(WRAPPERS.serialized_pb)
    pool.Add(file)
    return message_factory.GetMessageClassesForFiles([file.name], pool)


_CLASSES = _message_classes() | {"ModelServerConfig": ModelServerConfig}


def read_config(path: str, message_name: str) -> Any:
    try:
        return text_format.Parse(read_file(path).decode("utf-8-sig"), _CLASSES[message_name]())
    except UnicodeDecodeError:
        raise ServingError(f"{path} is not UTF-8 text.") from None
    except text_format.ParseError as error:
        # The parser's own message quotes the line, which in an SSLConfig is a private key.
        fields = ", ".join(_CLASSES[message_name].DESCRIPTOR.fields_by_name)
        raise ServingError(
            f"{path}, line {error.GetLine()}, column {error.GetColumn()}: cannot read this as a "
            f"{message_name} in protobuf text format. The fields supported are {fields}."
        ) from None
