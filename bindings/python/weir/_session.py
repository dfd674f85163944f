# SPDX-License-Identifier: MIT
"""A model that is run as in ONNX Runtime."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, overload

from weir._arrays import Array
from weir._core import Device, Plan, Runner
from weir._importer import Sizes, import_models
from weir._info import Port

File = str | os.PathLike[str]
Feed = Mapping[str, Any]

_ONNX_START = b"\x08"  # the tag of its first field, ir_version; no JSON begins so


def _is_plan(model: object) -> bool:
    if not isinstance(model, str | os.PathLike):
        return False
    if os.path.isfile(model):
        with open(model, "rb") as file:
            if file.read(1) == _ONNX_START:
                return False
    return os.path.isdir(model) or Path(model).suffix.lower() != ".onnx"


def _import(
    model: File | Sequence[File] | bytes | bytearray,
    device: Device,
    shapes: Mapping[str, Sizes],
    options: Sequence[str],
    save_to: File | None,
) -> Plan:
    with tempfile.TemporaryDirectory(prefix="weir.") as name:
        scratch = Path(name)
        if isinstance(model, bytes | bytearray):
            files = [scratch / "model.onnx"]
            files[0].write_bytes(model)
        elif isinstance(model, str | os.PathLike):
            files = [Path(model)]
        elif isinstance(model, list | tuple):
            files = [Path(file) for file in model]
        else:
            raise TypeError(
                "a model is a path, a list of paths, a Plan or the bytes of SerializeToString(), "
                f"not {type(model).__name__}"
            )
        output = scratch / "plan" if save_to is None else Path(save_to)
        import_models(files, output, device, shapes, options, scratch)
        return Plan(device, output)


class InferenceSession:
    """A model on a device. Its calls block, and any thread may make them.

    `model` is a plan.json, its folder, or an open Plan to share. Where the importer is installed
    it may be an .onnx file, the bytes of one, or a list of files that each become an entry.
    `device` is a Device or the name of one.

    The rest is for the importer. `shapes` gives the sizes that the model leaves open, by the name
    of an input or a dimension: {"input_ids": (1, range(1, 129))}. `import_options` are more of
    weir-import's arguments. The plan is kept in the folder `save_to`, if that is given.
    """

    plan: Plan

    def __init__(
        self,
        model: File | Sequence[File] | bytes | bytearray | Plan,
        device: Device | str | None = None,
        *,
        shapes: Mapping[str, Sizes] | None = None,
        import_options: Sequence[str] = (),
        save_to: File | None = None,
    ) -> None:
        compiled = isinstance(model, Plan) or _is_plan(model)
        if compiled and (shapes or import_options or save_to is not None):
            raise ValueError("shapes, import_options and save_to are for an ONNX model, not a plan")
        if isinstance(import_options, str):
            raise TypeError(f"import_options is a list: [{import_options!r}]")
        if not isinstance(device, Device | str | None):
            raise TypeError(f"the device is a weir.Device or its name, not {type(device).__name__}")
        if isinstance(model, Plan):
            if device not in (None, model.device):
                raise ValueError("the plan is open on another device")
            self.plan = model
        else:
            device = device if isinstance(device, Device) else Device(device)
            if compiled and isinstance(model, str | os.PathLike):
                self.plan = Plan(device, model)
            else:
                self.plan = _import(model, device, shapes or {}, import_options, save_to)
        self._runner = Runner(self.plan)

    @property
    def device(self) -> Device:
        return self.plan.device

    def get_inputs(self, entry: str | None = None) -> list[Port]:
        return self.plan.inputs(entry)

    def get_outputs(self, entry: str | None = None) -> list[Port]:
        return self.plan.outputs(entry)

    @overload
    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Feed,
        *,
        entry: str | None = None,
        dimensions: Mapping[str, int] | None = None,
    ) -> list[Array]: ...

    @overload
    def run(
        self,
        input_feed: Feed,
        /,
        *,
        entry: str | None = None,
        dimensions: Mapping[str, int] | None = None,
    ) -> dict[str, Array]: ...

    def run(
        self,
        output_names: Any,
        input_feed: Feed | None = None,
        *,
        entry: str | None = None,
        dimensions: Mapping[str, int] | None = None,
    ) -> list[Array] | dict[str, Array]:
        """Runs the model, after the work that the current stream has, and returns new arrays.

        run(output_names, input_feed) gives a list: all the outputs, if the names are None.
        run(input_feed) gives all the outputs in a dict. An input is a numpy array, a DLPack
        tensor, a Buffer or a list. `entry` is the plan's first unless it is named.
        `dimensions` sets the sizes that no input's shape shows.
        """
        if input_feed is not None:
            return self._runner.run(entry, output_names, input_feed, dimensions, False)
        if type(output_names) is not dict and not isinstance(output_names, Mapping):
            raise TypeError("run() needs a dict of inputs")
        return self._runner.run(entry, None, output_names, dimensions, True)

    def get_state(self, name: str) -> Array:
        """A copy of one of the buffers that plan.states() lists."""
        return self._runner.state(name)

    def clear_state(self) -> None:
        """Zeroes the state, as it was when the session began."""
        self._runner.clear_state()
