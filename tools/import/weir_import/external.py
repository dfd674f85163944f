# SPDX-License-Identifier: MIT
"""Finds the weights that a model keeps in other files, and maps them into memory."""

from functools import cache
from pathlib import Path

import numpy as np
import onnx_ir as ir

from .dtypes import Array
from .errors import ModelError

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def refuse_lfs_pointer(file: Path) -> None:
    with file.open("rb") as stream:
        if stream.read(len(_LFS_POINTER)) == _LFS_POINTER:
            raise ModelError(f'{file} is a Git LFS pointer; fetch the file with "git lfs pull"')


def _locate(path: Path, location: str) -> Path:
    """
    The file must lie in the model's folder, so that a model cannot read others. Where the model is
    a link, as in Hugging Face's cache, its target's folder counts too.
    """
    folders = path.absolute().parent.resolve(), path.resolve().parent
    named = [folder / location for folder in folders]
    file = next((each for each in named if each.exists()), named[0])
    if not any(file.resolve().is_relative_to(folder) for folder in folders):
        raise ModelError(f"{path}: its weights in {location!r} lie outside its folder")
    if not file.is_file():
        raise ModelError(f"{path}: its weights are in {file}, which is missing")
    refuse_lfs_pointer(file)
    return file


def _view(tensor: ir.ExternalTensor, contents: Array, file: Path) -> ir.TensorProtocol:
    start, size = tensor.offset or 0, tensor.nbytes
    if min(start, *tensor.shape.numpy(), 0) < 0 or (tensor.length or size) < size:
        raise ValueError(f"the weight {tensor.name!r} has an impossible size or offset")
    if start + size > contents.size:
        raise ModelError(
            f"{file} is cut short: it has {contents.size:,} bytes, and the weight "
            f"{tensor.name!r} ends at {start + size:,}"
        )
    data = contents[start : start + size]
    if tensor.dtype.bitwidth < 8:
        return ir.PackedTensor(data, tensor.dtype, shape=tensor.shape, name=tensor.name)
    values = data.view(tensor.dtype.numpy()).reshape(tensor.shape.numpy())
    return ir.Tensor(values, tensor.dtype, name=tensor.name)


def map_weights(model: ir.Model, path: Path) -> None:
    """Afterwards no tensor names a file, so no library that is handed one can open any."""

    # ir.ExternalTensor would hold a descriptor for each weight, and models have thousands.
    @cache
    def opened(location: str) -> tuple[Array, Path]:
        file = _locate(path, location)
        contents = np.memmap(file, mode="r") if file.stat().st_size else np.zeros(0, np.uint8)
        return np.asarray(contents), file

    def mapped(tensor: ir.TensorProtocol) -> ir.TensorProtocol:
        if not isinstance(tensor, ir.ExternalTensor):
            return tensor
        return _view(tensor, *opened(str(tensor.location)))

    for graph in model.graphs():
        for value in graph.initializers.values():
            value.const_value = value.const_value and mapped(value.const_value)
    for node in model.graph.all_nodes():
        for name, attribute in list(node.attributes.items()):
            if attribute.type == ir.AttributeType.TENSOR:
                node.attributes[name] = ir.AttrTensor(name, mapped(attribute.as_tensor()))
            elif attribute.type == ir.AttributeType.TENSORS:
                node.attributes[name] = ir.AttrTensors(name, [*map(mapped, attribute.as_tensors())])
