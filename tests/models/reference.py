# SPDX-License-Identifier: MIT
"""What ONNX Runtime makes of a model, and how near to it a result must come."""

import numpy as np
import onnxruntime
from plans import Failure
from zoo import Array, Folder

# The largest error, as a share of the largest value, finds a few wrong values. The errors' root
# mean square, as a share of the values' standard deviation, finds many that are slightly wrong.
FP32_TOLERANCE = 1e-4  # ONNX Runtime's own optimisations move PP-OCR by 2e-5, the rest by 4e-6
FP16_TOLERANCE = 2e-2  # rounding every layer's weights and result gives up to 9e-3
# Factors for the largest and the typical error, for models that magnify small ones.
STEEP = {
    "ppocr": (10, 1),  # its sigmoid, at the edges of letters
    "ppocr-reader": (10, 2),  # rounding only its weights to f16 gives 9e-2 and 2e-2
    "silero": (2, 1),  # likewise 2.4e-2 and 1.5e-2
    "magika": (20, 20),  # its variance is the difference of two sums that are nearly equal
}
SINGLE_ONLY = ("magika",)  # in f16, nothing is left of that difference


class Reference:
    def __init__(self, folder: Folder) -> None:
        self.name = folder.model.name
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3  # it warns of published models' wrong output shapes
        self.outputs = onnxruntime.InferenceSession(folder.source, options).run(None, folder.inputs)
        self.expected = self.outputs[0]

    def _parts(self, output: Array) -> dict[str, Array]:
        """Pieces of the output that each have a scale of their own."""
        if self.name == "yolo":
            return {"centres": output[:, :2], "sizes": output[:, 2:4], "scores": output[:, 4:]}
        return {"values": output}

    def check(self, actual: Array, tolerance: float = FP32_TOLERANCE, index: int = 0) -> float:
        """Returns the largest relative error in output @index, or raises Failure."""
        found, wanted = (
            f"{each.dtype}{list(each.shape)}" for each in (actual, self.outputs[index])
        )
        if found != wanted:
            raise Failure(f"the output is {found}, not {wanted}")
        worst, (most, usual) = 0.0, STEEP.get(self.name, (1, 1))
        for part, expected in self._parts(self.outputs[index].astype(np.float64)).items():
            errors = np.abs(self._parts(actual)[part] - expected)
            largest = errors.max() / np.abs(expected).max()
            typical = np.sqrt(np.mean(errors**2)) / expected.std()
            # Written so that NaN fails.
            if not (largest <= tolerance * most and typical <= tolerance * usual):
                raise Failure(f"{part} are off by {largest:.1e} at most, {typical:.1e} typically")
            worst = max(worst, float(largest))
        return worst
