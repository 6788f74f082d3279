"""TF Serving's PredictionService and ModelService."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import grpc
from google.protobuf import descriptor_pb2, descriptor_pool
from grpc_reflection.v1alpha import reflection
from tensorflow.core.framework.tensor_pb2 import TensorProto
from tensorflow.core.framework.types_pb2 import DataType
from tensorflow_serving.apis.get_model_metadata_pb2 import (
    GetModelMetadataRequest,
    GetModelMetadataResponse,
)
from tensorflow_serving.apis.get_model_status_pb2 import (
    GetModelStatusRequest,
    GetModelStatusResponse,
)
from tensorflow_serving.apis.predict_pb2 import PredictRequest, PredictResponse

from serving.errors import ServingError
from serving.protos import read_column, write_column
from serving.server.metrics import measured
from serving.server.service import Service, Target

_PACKAGE = "tensorflow.serving"


class Method(NamedTuple):
    answer: Callable[[Service, Any], Awaitable[Any]]
    request: Any
    response: Any


def add_services(server: grpc.aio.Server, service: Service, other_names: list[str]) -> None:
    """Any method not listed here answers UNIMPLEMENTED."""
    services = {
        "PredictionService": {
            "Predict": Method(_predict, PredictRequest, PredictResponse),
            "GetModelMetadata": Method(
                _metadata, GetModelMetadataRequest, GetModelMetadataResponse
            ),
        },
        "ModelService": {
            "GetModelStatus": Method(_status, GetModelStatusRequest, GetModelStatusResponse),
        },
    }
    names = [f"{_PACKAGE}.{name}" for name in services]
    for name, methods in zip(names, services.values(), strict=True):
        handlers = {key: _handler(service, method) for key, method in methods.items()}
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(name, handlers)])
    _declare(services)
    reflection.enable_server_reflection([*names, *other_names, reflection.SERVICE_NAME], server)


def _declare(services: dict[str, dict[str, Method]]) -> None:
    """For reflection: the official modules that declare these fail under today's protobuf."""
    file = descriptor_pb2.FileDescriptorProto(name="services.proto", package=_PACKAGE)
    for service_name, methods in services.items():
        declared = file.service.add(name=service_name)
        for name, method in methods.items():
            file.dependency.append(method.request.DESCRIPTOR.file.name)
            declared.method.add(
                name=name,
                input_type="." + method.request.DESCRIPTOR.full_name,
                output_type="." + method.response.DESCRIPTOR.full_name,
            )
    descriptor_pool.Default().Add(file)


def _handler(service: Service, method: Method) -> grpc.RpcMethodHandler:
    async def handle(request: Any, context: grpc.aio.ServicerContext) -> Any:
        try:
            return await method.answer(service, request)
        except ServingError as error:
            # Clients drop a status whose text is long, and a message may quote the request.
            await context.abort(error.code, str(error)[:500])

    return grpc.unary_unary_rpc_method_handler(
        handle, method.request.FromString, method.response.SerializeToString
    )


async def _predict(service: Service, request: PredictRequest) -> PredictResponse:
    with measured("grpc"):
        target = service.find(request.model_spec)
        target.check_names(request.inputs)
        wanted = _output_names(target, list(request.output_filter))
        inputs = {name: _read(service, target, name, t) for name, t in request.inputs.items()}
        outputs = await service.predict(target, inputs)
    response = PredictResponse()
    response.model_spec.name = request.model_spec.name
    response.model_spec.signature_name = target.name
    response.model_spec.version.value = target.version
    for name in wanted:
        write_column(response.outputs[name], outputs[name])
    return response


def _output_names(target: Target, wanted: list[str]) -> list[str]:
    known = target.signature.outputs
    if wanted and len(set(wanted) & set(known)) != len(wanted):
        raise ServingError(f"output_filter may name each of {sorted(known)} once, not {wanted}.")
    return wanted or list(known)


def _read(service: Service, target: Target, name: str, tensor: TensorProto) -> list[Any]:
    dtype, dims = target.signature.inputs[name].dtype, tensor.tensor_shape.dim
    if tensor.dtype != dtype:
        raise ServingError(f"The input {name!r} must be of type {DataType.Name(dtype)}.")
    if len(dims) != 1:
        raise ServingError(f"The input {name!r} must have the shape [batch], not {len(dims)} axes.")
    # Before reading, since a few bytes can declare any number of rows.
    service.batcher.check_size(dims[0].size)
    column = read_column(name, tensor)
    if tensor.string_val and sum(map(len, column)) > service.max_request_bytes:
        raise ServingError(f"The input {name!r} is too long once its last value is repeated.")
    return column


async def _metadata(service: Service, request: GetModelMetadataRequest) -> GetModelMetadataResponse:
    if set(request.metadata_field) != {"signature_def"}:
        raise ServingError('metadata_field must be "signature_def".')
    return service.metadata(request.model_spec)


async def _status(service: Service, request: GetModelStatusRequest) -> GetModelStatusResponse:
    return service.status(request.model_spec)
