/* SPDX-License-Identifier: MIT */
/*
 * What follows from the values of a plan's dimensions.  @values always has one for each
 * term of the plan's expressions, and has been evaluated.  None of this needs a device.
 */
#ifndef WEIR_PLAN_SHAPE_H
#define WEIR_PLAN_SHAPE_H

#include "lib/plan/spec.h"

/* Sets the free dimensions: results are unread, and the others unset or else the @largest. */
void shape_init(const struct spec *spec, struct expr_value *values, bool largest);

/* -ENOENT lists those that there are.  A NULL entry is the first. */
int shape_find_entry(const struct spec *spec, const char *name, const struct spec_entry **out);
int shape_find_dimension(const struct spec *spec, const char *name,
			 const struct spec_dimension **out);
int shape_find_port(const struct spec *spec, enum weir_role role, const char *name,
		    const struct spec_buffer **out);
/* The dimension that @expr is, or NULL. */
const struct spec_dimension *spec_dimension_of(const struct spec *spec, expr_id expr);

static inline int shape_amount(const struct spec *spec, const struct expr_value *values,
			       struct amount amount, int64_t max, uint64_t *out)
{
	*out = amount.fixed;
	return amount.expr ? expr_get(&spec->exprs, values, amount.expr, 0, max, (int64_t *)out) :
			     0;
}

/* Sets @out's type, shape and bytes.  What waits for a result is WEIR_UNKNOWN. */
int shape_of_port(const struct spec *spec, const struct expr_value *values,
		  const struct spec_buffer *buffer, struct weir_tensor *out);

/* -ERANGE, with the name and the bounds.  @context follows the value in the message. */
int shape_check_bounds(const struct spec_dimension *dimension, int64_t value, const char *context);
/* Whether @input can take a caller's @shape. */
int shape_check_input(const struct spec *spec, const struct spec_buffer *input,
		      const uint64_t *shape, size_t rank);
/* These two leave out what waits for a result. */
int shape_check_entry(const struct spec *spec, const struct expr_value *values,
		      const struct spec_entry *entry);
int shape_check_requirements(const struct spec *spec, const struct expr_value *values,
			     const struct requirement_list *list);
int shape_choose_variant(const struct spec *spec, const struct expr_value *values,
			 const struct spec_entry *entry, const struct spec_variant **out);

/* -ERANGE past the last. */
int shape_check_step(const struct spec_variant *variant, size_t index);
/* Without @values, work that is an expression is unknown. */
int shape_describe_step(const struct spec *spec, const struct expr_value *values,
			const struct spec_variant *variant, size_t index,
			struct weir_step_info *info);

#endif
