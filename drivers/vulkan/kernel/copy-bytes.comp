// SPDX-License-Identifier: MIT
// The copy kernel for a device that can store single bytes.
#version 450
#extension GL_EXT_shader_8bit_storage : require
#extension GL_GOOGLE_include_directive : require

#define BYTE_STORES
#include "copy.glsl"
