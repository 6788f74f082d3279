"""Low-rank updates (LoRA; Hu et al., 2022): the only weights that fine-tuning moves."""

from collections.abc import Mapping

import keras
import numpy as np
import tensorflow as tf

from trainer.models.layers.weights import named_weights
from trainer.models.pretrained.architecture import Architecture, stored_name


class Adapter(keras.Layer):
    """x A B, which is added to a frozen x W. B starts at zero, so the model starts as it was."""

    def __init__(self, inputs: int, outputs: int, rank: int) -> None:
        super().__init__()
        start = keras.initializers.RandomNormal(stddev=inputs**-0.5)
        self.down = self.add_weight((inputs, rank), start, name="down_kernel")
        self.up = self.add_weight((rank, outputs), "zeros", name="up_kernel")
        self.built = True

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        return tf.matmul(tf.matmul(inputs, self.down), self.up)


class Adapters:
    """One for each product of the top blocks. No gradient has to pass through those below."""

    def __init__(self, architecture: Architecture, share: float, rank: int) -> None:
        self._architecture = architecture
        first = architecture.layers - max(1, round(share * architecture.layers))
        self.by_place = {
            (layer, name): Adapter(inputs, sum(parts.values()), rank)
            for layer in range(first, architecture.layers)
            for name, (inputs, parts) in architecture.projections.items()
        }

    @property
    def weights(self) -> dict[str, tf.Variable]:
        return {
            key: weight
            for (layer, name), adapter in self.by_place.items()
            for key, weight in named_weights(adapter, f"block_{layer}.{name}.").items()
        }

    def merged(self, tensors: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Stored weights with each A B added in, so that replying costs nothing more."""
        merged = dict(tensors)
        for (layer, name), adapter in self.by_place.items():
            change, start = adapter.up.numpy().T @ adapter.down.numpy().T, 0
            for part, rows in self._architecture.projections[name][1].items():
                key = stored_name(layer, part)
                merged[key] = tensors[key].astype(np.float32) + change[start : start + rows]
                start += rows
        return merged
