// SPDX-License-Identifier: MIT
// The source lies in the importer's package, which pip installs without the rest of the tree.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "../../tools/import/weir_import/glsl/frame.glsl"
