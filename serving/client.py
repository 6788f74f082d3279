"""The gRPC client, for TF Serving and `serving.server` alike. It imports no TensorFlow."""

import time
from typing import NamedTuple

import grpc

from serving.columns import Columns
from serving.errors import ServingError
from serving.model import Card, Model, Steering
from serving.posts import last_turns
from serving.protos import MESSAGES, predict_request, read_column
from serving.startup import read_file

__all__ = ["Client", "ServingError", "Steering", "Tls"]

_CARD_SECONDS = 10  # A restarted server can have another model under the same version number.
_MOST_ATTEMPTS = 8  # Replicas behind one address differ in version during a rollout.


class _History(NamedTuple):
    """How many earlier turns a version reads, and until when that is trusted."""

    version: int
    turns: int
    expires: float


class Tls(NamedTuple):
    """PEM files. Without `ca_file` the public roots apply; the other two are for mutual TLS."""

    ca_file: str | None = None
    key_file: str | None = None
    cert_file: str | None = None

    def credentials(self) -> grpc.ChannelCredentials:
        if bool(self.key_file) != bool(self.cert_file):
            raise ServingError("Mutual TLS needs both key_file and cert_file.")
        return grpc.ssl_channel_credentials(*(read_file(path) if path else None for path in self))


class Client(Model):
    """A model on a server. `timeout` is the deadline of each call, in seconds."""

    def __init__(
        self,
        address: str = "localhost:8500",
        model_name: str = "rejoinder",
        *,
        version: int | None = None,
        timeout: float = 30.0,
        tls: Tls | None = None,
    ) -> None:
        if address.startswith(("http://", "https://")):
            raise ServingError(f"Give the gRPC port as host:port, not a URL such as {address}.")
        self.address = address
        self.model_name = model_name
        self.version = version
        self.timeout = timeout
        # Posts go to the server that was named, not to a web proxy set in the environment.
        options = [("grpc.enable_http_proxy", 0)]
        if tls is None:
            self._channel = grpc.insecure_channel(address, options)
        else:
            self._channel = grpc.secure_channel(address, tls.credentials(), options)
        self._predict = predict_method(self._channel)
        self._histories: dict[int, _History] = {}
        self._last_version = -1

    def run(self, signature: str, inputs: Columns) -> Columns:
        return self._call(signature, inputs)[0]

    def close(self) -> None:
        self._channel.close()

    def _run_conversations(self, signature: str, inputs: Columns) -> Columns:
        """Each answer names its version. If that reads other turns, the batch is sent again."""
        history = self._history_of(self._last_version)
        for _ in range(_MOST_ATTEMPTS):
            sent = history.turns
            outputs, version = self._call(signature, last_turns(inputs, sent))
            history, self._last_version = self._history_of(version), version
            if (history.version, history.turns) == (version, sent):
                return outputs
        raise ServingError(
            f"{self.address} keeps changing its version. Try again, or ask for one version.",
            grpc.StatusCode.UNAVAILABLE,
        )

    def _history_of(self, version: int) -> _History:
        """That version's if it is known, and otherwise that of the version which answers now."""
        history = self._histories.get(version)
        if history is None or history.expires < time.monotonic():
            outputs, version = self._call("describe", {"first_word": [b""]})
            turns = Card.parse(outputs["card"][0]).history_turns
            history = _History(version, turns, time.monotonic() + _CARD_SECONDS)
            self._histories[version] = history
        return history

    def _call(self, signature: str, inputs: Columns) -> tuple[Columns, int]:
        """The outputs, and the version that gave them."""
        request = predict_request(self.model_name, signature, inputs)
        if self.version is not None:
            request.model_spec.version.value = self.version
        try:
            response = self._predict(request, timeout=self.timeout)
        except grpc.RpcError as error:
            raise ServingError(self._describe_failure(error), error.code()) from None
        outputs = {entry.key: read_column(entry.key, entry.value) for entry in response.outputs}
        return outputs, response.model_spec.version.value

    def _describe_failure(self, error: grpc.RpcError) -> str:
        if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
            return f"{self.address} gave no answer within {self.timeout:g} s."
        if error.code() == grpc.StatusCode.UNAVAILABLE:
            return (
                f"{self.address} is unavailable. Check that a server runs there, that this is its "
                f"gRPC port, and that both sides use TLS or neither does. Cause: {error.details()}"
            )
        return f"{self.address} refused the request: {error.details()}"


def predict_method(channel: grpc.Channel) -> grpc.UnaryUnaryMultiCallable:
    return channel.unary_unary(
        "/tensorflow.serving.PredictionService/Predict",
        MESSAGES["PredictRequest"].SerializeToString,
        MESSAGES["PredictResponse"].FromString,
    )
