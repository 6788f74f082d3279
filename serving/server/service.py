"""What gRPC and REST share: finding the model that a request names, and describing it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from grpc import StatusCode
from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef
from tensorflow_serving.apis.get_model_metadata_pb2 import GetModelMetadataResponse, SignatureDefMap
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusResponse
from tensorflow_serving.apis.model_pb2 import ModelSpec

from serving.columns import Columns
from serving.errors import ServingError
from serving.saved_model import DEFAULT_SIGNATURE, SavedModel
from serving.server.batching import Batcher
from serving.server.versions import Versions


class Target(NamedTuple):
    """One signature of one version. Holding it keeps that version loaded."""

    version: int
    model: SavedModel
    name: str
    signature: SignatureDef

    def check_names(self, names: Iterable[str]) -> None:
        sent, wanted = set(names), set(self.signature.inputs)
        if sent != wanted:
            raise ServingError(
                f"The inputs do not match the signature {self.name}. "
                f"Sent extra: {sorted(sent - wanted)}. Missing: {sorted(wanted - sent)}."
            )


@dataclass
class Service:
    models: dict[str, Versions]
    batcher: Batcher
    max_request_bytes: int
    draining: bool = False

    def find(self, spec: ModelSpec) -> Target:
        version, model = self._versions(spec).find(spec)
        name = spec.signature_name or DEFAULT_SIGNATURE
        return Target(version, model, name, model.signature(name))

    async def predict(self, target: Target, inputs: Columns) -> Columns:
        rows = {name: len(column) for name, column in inputs.items()}
        if len(set(rows.values())) > 1:
            raise ServingError(f"Every input needs the same number of rows, not {rows}.")
        return await self.batcher.predict(target.model, target.name, inputs)

    def metadata(self, spec: ModelSpec) -> GetModelMetadataResponse:
        version, model = self._versions(spec).find(spec)
        response = GetModelMetadataResponse()
        response.model_spec.name = spec.name
        response.model_spec.version.value = version
        response.metadata["signature_def"].Pack(SignatureDefMap(signature_def=model.signatures))
        return response

    def status(self, spec: ModelSpec) -> GetModelStatusResponse:
        return self._versions(spec).status(spec)

    def _versions(self, spec: ModelSpec) -> Versions:
        if not spec.name:
            raise ServingError(f"Missing model name. This server has: {', '.join(self.models)}.")
        if spec.name not in self.models:
            raise ServingError(
                f"Servable not found for request: Latest({spec.name}). "
                f"This server has: {', '.join(self.models)}.",
                StatusCode.NOT_FOUND,
            )
        return self.models[spec.name]
