"""The gRPC port, through the official stubs and TensorFlow's own tensor conversions."""

import grpc
import pytest
import tensorflow as tf
from grpc import StatusCode
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)
from tensorflow_serving.apis.get_model_metadata_pb2 import GetModelMetadataRequest, SignatureDefMap
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusRequest, ModelVersionStatus
from tensorflow_serving.apis.model_service_pb2_grpc import ModelServiceStub
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

tensor = tf.make_tensor_proto
HI = tensor(["hi"])


@pytest.fixture(scope="module")
def channel(server):
    with server.channel() as channel:
        yield channel


def predict(channel, spec=None, output_filter=(), **inputs):
    request = PredictRequest(
        model_spec={"name": "rejoinder"} | (spec or {}), inputs=inputs, output_filter=output_filter
    )
    return PredictionServiceStub(channel).Predict(request, timeout=30)


def values(response):
    return {name: tf.make_ndarray(proto).tolist() for name, proto in response.outputs.items()}


def declaring(rows, text=b"a"):
    return {"dtype": "DT_STRING", "tensor_shape": {"dim": [{"size": rows}]}, "string_val": [text]}


def test_predict_names_the_version_and_signature(channel):
    response = predict(channel, post=tensor(["hi", "né", "unsure"]))
    assert values(response) == {
        "reply": [b"one: hi", "one: né".encode(), b""],
        "log_prob": [-2, -3, -6],
        "confidence": [0.75, 0.75, 0],
        "declined": [False, False, True],
    }
    assert response.outputs["declined"].bool_val == [False, False, True]
    assert response.model_spec.version.value == 10
    assert response.model_spec.signature_name == "serving_default"


def test_packed_and_repeated_values_and_the_output_filter(channel):
    response = predict(
        channel,
        {"signature_name": "generate", "version": {"value": 10}},
        ["reply"],
        post=tensor(["a", "b"]),
        temperature=tensor([0.0, 1.5]),
        seed=tensor([1, 2]),
        max_words=tensor(4, shape=[2]),
        topic=tensor([-1, 1]),
        first_word=tensor(["", "no"]),
    )
    assert values(response) == {
        "reply": [
            b"one: a t=0.0 seed=1 max=4 topic=-1 first=",
            b"one: b t=1.5 seed=2 max=4 topic=1 first=no",
        ]
    }


def test_an_output_with_two_dimensions(channel):
    response = predict(channel, {"signature_name": "suggest"}, post=tensor(["a", "b"]))
    assert values(response) == {"replies": [[b"a.", b"a!", b"a?"], [b"b.", b"b!", b"b?"]]}


@pytest.mark.parametrize(
    ("call", "code", "message"),
    [
        ({"spec": {"name": "other"}, "post": HI}, "NOT_FOUND", "This server has: rejoinder"),
        ({"spec": {"name": "x" * 99999}, "post": HI}, "NOT_FOUND", "not found"),
        ({"spec": {"name": ""}, "post": HI}, "INVALID_ARGUMENT", "Missing model name"),
        ({"spec": {"version": {"value": 9}}, "post": HI}, "NOT_FOUND", "in service: 10"),
        ({"spec": {"version_label": "new"}, "post": HI}, "INVALID_ARGUMENT", "label"),
        ({"spec": {"signature_name": "sing"}, "post": HI}, "FAILED_PRECONDITION", "suggest"),
        ({}, "INVALID_ARGUMENT", "Missing: ['post']"),
        ({"post": HI, "mood": HI}, "INVALID_ARGUMENT", "extra: ['mood']"),
        ({"post": HI, "output_filter": ["mood"]}, "INVALID_ARGUMENT", "output_filter"),
        ({"post": HI, "output_filter": ["reply"] * 2}, "INVALID_ARGUMENT", "once"),
        ({"post": tensor([1])}, "INVALID_ARGUMENT", "DT_STRING"),
        ({"post": tensor("hi")}, "INVALID_ARGUMENT", "[batch]"),
        ({"post": declaring(2) | {"string_val": []}}, "INVALID_ARGUMENT", "do not fit"),
        ({"post": declaring(1) | {"string_val": [b"a"] * 2}}, "INVALID_ARGUMENT", "do not fit"),
        ({"post": declaring(257)}, "INVALID_ARGUMENT", "max_batch_size"),
        ({"post": declaring(2**60)}, "INVALID_ARGUMENT", "max_batch_size"),
        ({"post": declaring(200, b"a" * 9999)}, "INVALID_ARGUMENT", "too long"),
        ({"post": tensor(["a" * 2**20])}, "RESOURCE_EXHAUSTED", "larger than max"),
        ({"post": tensor(["fail"])}, "INTERNAL", "The model failed"),
        (
            {"spec": {"signature_name": "score"}, "post": HI, "reply": tensor(["a", "b"])},
            "INVALID_ARGUMENT",
            "same number of rows",
        ),
    ],
)
def test_error_codes(channel, call, code, message):
    with pytest.raises(grpc.RpcError) as caught:
        predict(channel, **call)
    assert caught.value.code() == StatusCode[code]
    assert message in caught.value.details()


def test_metadata(channel):
    request = GetModelMetadataRequest(
        model_spec={"name": "rejoinder"}, metadata_field=["signature_def"]
    )
    response, signatures = (
        PredictionServiceStub(channel).GetModelMetadata(request),
        SignatureDefMap(),
    )
    assert response.metadata["signature_def"].Unpack(signatures)
    assert set(signatures.signature_def["score"].inputs) == {"post", "reply"}
    assert response.model_spec.version.value == 10


def test_status(channel):
    request = GetModelStatusRequest(model_spec={"name": "rejoinder"})
    [status] = ModelServiceStub(channel).GetModelStatus(request).model_version_status
    assert (status.version, status.state) == (10, ModelVersionStatus.AVAILABLE)


def test_health_and_reflection(channel):
    answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    assert answer.status == health_pb2.HealthCheckResponse.SERVING
    reflected = ProtoReflectionDescriptorDatabase(channel)
    name = "tensorflow.serving.PredictionService"
    assert name in reflected.get_services()
    methods = reflected.FindFileContainingSymbol(name).service[0].method
    (method,) = (of for of in methods if of.name == "Predict")
    assert method.input_type == ".tensorflow.serving.PredictRequest"
