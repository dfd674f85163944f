// SPDX-License-Identifier: MIT
// The copy kernel for any other device.
#version 450
#extension GL_GOOGLE_include_directive : require

#include "copy.glsl"
