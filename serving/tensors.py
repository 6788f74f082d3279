"""Columns to and from TensorProtos. `tf.make_tensor_proto` costs several times as much a call."""

import math
from typing import Any

import numpy as np
from tensorflow.core.framework import types_pb2
from tensorflow.core.framework.tensor_pb2 import TensorProto

from serving.errors import ServingError

_FIELDS = {
    types_pb2.DT_STRING: "string_val",
    types_pb2.DT_FLOAT: "float_val",
    types_pb2.DT_INT32: "int_val",
    types_pb2.DT_BOOL: "bool_val",
}
_PACKED = {types_pb2.DT_FLOAT: "<f4", types_pb2.DT_INT32: "<i4", types_pb2.DT_BOOL: "?"}


def shape_of(tensor: TensorProto) -> list[int]:
    return [dim.size for dim in tensor.tensor_shape.dim]


def write_column(tensor: TensorProto, column: list[Any], dtype: int) -> None:
    """Fills `tensor` from a list, or from a list of equally long lists."""
    tensor.dtype = dtype
    tensor.tensor_shape.dim.add(size=len(column))
    if column and isinstance(column[0], list):
        tensor.tensor_shape.dim.add(size=len(column[0]))
        column = [value for row in column for value in row]
    getattr(tensor, _FIELDS[dtype]).extend(column)


def read_column(name: str, tensor: TensorProto) -> list[Any]:
    shape = shape_of(tensor)
    size = math.prod(shape)
    if tensor.tensor_content and tensor.dtype in _PACKED:
        dtype = np.dtype(_PACKED[tensor.dtype])
        if len(tensor.tensor_content) != size * dtype.itemsize:
            raise ServingError(f"The tensor_content of {name!r} does not fit its shape, {shape}.")
        values = np.frombuffer(tensor.tensor_content, dtype).tolist()
    else:
        values = list(getattr(tensor, _FIELDS[tensor.dtype]))
    if 0 < len(values) < size:
        # The wire format lets the last value stand for all that follow.
        values += values[-1:] * (size - len(values))
    if len(values) != size:
        raise ServingError(f"{name!r} has {len(values)} values, but its shape is {shape}.")
    return values if len(shape) == 1 else np.array(values, object).reshape(shape).tolist()
