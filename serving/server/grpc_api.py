"""TF Serving's PredictionService and ModelService."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import grpc
from grpc_reflection.v1alpha import reflection
from tensorflow.core.framework.tensor_pb2 import TensorProto
from tensorflow.core.framework.types_pb2 import DataType
from tensorflow_serving.apis import (
    get_model_metadata_pb2,
    get_model_status_pb2,
    model_service_pb2,
    predict_pb2,
    prediction_service_pb2,
)

from serving.errors import ServingError
from serving.protos import read_column, write_column
from serving.server.metrics import measured
from serving.server.service import Service, Target


def add_services(server: grpc.aio.Server, service: Service, other_names: list[str]) -> None:
    """Any method not listed here answers UNIMPLEMENTED."""
    services: dict[Any, list[tuple]] = {
        prediction_service_pb2: [
            ("Predict", predict_pb2, _predict),
            ("GetModelMetadata", get_model_metadata_pb2, _metadata),
        ],
        model_service_pb2: [("GetModelStatus", get_model_status_pb2, _status)],
    }
    names = []
    for declaration, methods in services.items():
        (declared,) = declaration.DESCRIPTOR.services_by_name.values()
        handlers = {
            method: _handler(partial(answer, service), getattr(module, f"{method}Request"))
            for method, module, answer in methods
        }
        names.append(declared.full_name)
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(names[-1], handlers)])
    reflection.enable_server_reflection([*names, *other_names, reflection.SERVICE_NAME], server)


def _handler(answer: Callable[[Any], Awaitable[Any]], request_type: Any) -> grpc.RpcMethodHandler:
    async def handle(request: Any, context: grpc.aio.ServicerContext) -> Any:
        try:
            return await answer(request)
        except ServingError as error:
            # Clients drop a status whose text is long, and a message may quote the request.
            await context.abort(error.code, str(error)[:500])

    return grpc.unary_unary_rpc_method_handler(
        handle, request_type.FromString, lambda response: response.SerializeToString()
    )


async def _predict(
    service: Service, request: predict_pb2.PredictRequest
) -> predict_pb2.PredictResponse:
    with measured("grpc"):
        target = service.find(request.model_spec)
        target.check_names(request.inputs)
        wanted = _output_names(target, list(request.output_filter))
        inputs = {name: _read(service, target, name, t) for name, t in request.inputs.items()}
        outputs = await service.predict(target, inputs)
    response = predict_pb2.PredictResponse(model_spec=request.model_spec)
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


async def _metadata(
    service: Service, request: get_model_metadata_pb2.GetModelMetadataRequest
) -> Any:
    if set(request.metadata_field) != {"signature_def"}:
        raise ServingError('metadata_field must be "signature_def".')
    return service.metadata(request.model_spec)


async def _status(service: Service, request: get_model_status_pb2.GetModelStatusRequest) -> Any:
    return service.status(request.model_spec)
