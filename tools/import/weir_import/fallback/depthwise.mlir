// SPDX-License-Identifier: MIT
// These operations order their loops unlike their results. The compiler then has one invocation
// clear an element while another accumulates into it. Loops in the results' order avoid that race.
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %named1 = transform.structured.match ops{["linalg.depthwise_conv_1d_ncw_cw"]} in %root
      : (!transform.any_op) -> !transform.any_op
    %loops1 = transform.structured.generalize %named1 : (!transform.any_op) -> !transform.any_op
    transform.structured.interchange %loops1 iterator_interchange = [0, 2, 1, 3]
      : (!transform.any_op) -> !transform.any_op

    %named2 = transform.structured.match ops{["linalg.depthwise_conv_2d_nchw_chw"]} in %root
      : (!transform.any_op) -> !transform.any_op
    %loops2 = transform.structured.generalize %named2 : (!transform.any_op) -> !transform.any_op
    transform.structured.interchange %loops2 iterator_interchange = [0, 3, 1, 2, 4, 5]
      : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
