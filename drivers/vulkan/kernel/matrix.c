// SPDX-License-Identifier: MIT
/* Checks a module's cooperative matrices against the device's: a driver miscompiles any other. */
#include "drivers/vulkan/kernel/kernel.h"

/* The sign is left out: it belongs to a multiplication, not to a type. */
static bool has_components(const struct spirv_matrix *matrix, enum weir_component_type type)
{
	static const uint8_t widths[] = { 16, 32, 64, 8, 16, 32, 64, 8, 16, 32, 64 };

	return matrix->width == widths[type] &&
	       matrix->is_float == (type <= WEIR_COMPONENT_FLOAT64);
}

static bool fits(const struct spirv_matrix *matrix, const struct weir_matrix_shape *shape)
{
	switch (matrix->use) {
	case MATRIX_A:
		return matrix->rows == shape->m && matrix->columns == shape->k &&
		       has_components(matrix, shape->a_type);
	case MATRIX_B:
		return matrix->rows == shape->k && matrix->columns == shape->n &&
		       has_components(matrix, shape->b_type);
	case MATRIX_ACCUMULATOR:
		break;
	}
	return matrix->rows == shape->m && matrix->columns == shape->n &&
	       (has_components(matrix, shape->c_type) ||
		has_components(matrix, shape->result_type));
}

static bool fits_any(const struct spirv_matrix *matrix, const struct vk_physical *physical)
{
	for (uint32_t i = 0; i < physical->n_matrix_shapes; i++) {
		if (fits(matrix, &physical->matrix_shapes[i]))
			return true;
	}
	return false;
}

int vk_check_matrices(const struct vk_physical *physical, const struct weir_kernel *kernel)
{
	static const char *const uses[] = { "an A matrix", "a B matrix", "an accumulator" };

	for (uint32_t i = 0; i < kernel->info.n_matrices; i++) {
		const struct spirv_matrix *matrix = &kernel->info.matrices[i];

		if (!fits_any(matrix, physical))
			return fail(-EOPNOTSUPP,
				    "%s has %s of %u by %u %u-bit %s, which fits no shape of %s",
				    name_of(kernel), uses[matrix->use], matrix->rows,
				    matrix->columns, matrix->width,
				    matrix->is_float ? "floats" : "integers",
				    kernel->object.device->info.name);
	}
	return 0;
}
