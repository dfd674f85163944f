/* SPDX-License-Identifier: MIT */
/* Short tests of the contract.  After a failure, error_text() says what went wrong. */
#ifndef WEIR_TOOL_SELF_TEST_H
#define WEIR_TOOL_SELF_TEST_H

#include "tools/weir/common/device.h"

int self_test_copies(const struct target *target);
int self_test_fences(const struct target *target);
int self_test_files(const struct target *target);
int self_test_kernels(const struct target *target);

#endif
