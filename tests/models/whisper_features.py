# SPDX-License-Identifier: MIT
"""
whisper_features.py FOLDER SAMPLES.npy FEATURES.npy: what transformers hands to Whisper's encoder.
It runs under with-torch.
"""

import sys

import numpy as np
import transformers

if __name__ == "__main__":
    folder, samples, features = sys.argv[1:]
    extractor = transformers.WhisperFeatureExtractor.from_pretrained(folder)
    found = extractor(np.load(samples), sampling_rate=16000, return_tensors="np")
    np.save(features, found.input_features)
