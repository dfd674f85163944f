// SPDX-License-Identifier: MIT
/* The input is an expression.  Each of its terms is worked out again, in 128 bits. */
#include "lib/plan/expr.h"
#include "tests/fuzz/fuzz.h"

static const int64_t extremes[] = { 0, 1, -1, -7, INT64_MAX, INT64_MIN, 1LL << 32 };

static void check_term(const struct expr_term *term, const struct expr_value *values,
		       struct expr_value value)
{
	const __int128 a = values[term->left].number, b = values[term->right].number;
	__int128 exact;

	if (values[term->left].fault || values[term->right].fault) {
		require(value.fault || term->op == EXPR_AND || term->op == EXPR_OR);
		return;
	}
	if (term->op == EXPR_ADD || term->op == EXPR_SUBTRACT) {
		exact = term->op == EXPR_ADD ? a + b : a - b;
	} else if (term->op == EXPR_MULTIPLY) {
		exact = a * b;
	} else if (term->op == EXPR_DIVIDE || term->op == EXPR_MODULO) {
		require((b == 0) == (value.fault == EXPR_BY_ZERO));
		if (b == 0)
			return;
		exact = (a % b + b) % b;
		exact = term->op == EXPR_MODULO ? exact : (a - exact) / b;
	} else {
		return;
	}
	require(exact == (int64_t)exact ? !value.fault && value.number == exact :
					  value.fault == EXPR_OVERFLOW);
}

static void evaluate(const struct expr_table *table, expr_id a, expr_id b, expr_id expr)
{
	struct expr_value *values = calloc(table->count, sizeof(*values));
	int64_t number;

	values[expr_find(table, "unset", strlen("unset"))].fault = EXPR_UNSET;
	for (size_t i = 0; i < ARRAY_SIZE(extremes); i++) {
		values[a].number = extremes[i];
		values[b].number = extremes[(i + table->count) % ARRAY_SIZE(extremes)];
		expr_evaluate(table, values, true);
		for (size_t t = 0; t < table->count; t++)
			check_term(&table->terms[t], values, values[t]);
		if (expr_get(table, values, expr, 0, UINT32_MAX, &number) == 0)
			require(number >= 0 && number <= UINT32_MAX);
	}
	free(values);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	struct expr_table table;
	expr_id a, b, expr;

	require(expr_table_init(&table) == 0 && expr_declare(&table, "a", 0, &a) == 0 &&
		expr_declare(&table, "b.1", 0, &b) == 0 &&
		expr_declare(&table, "unset", 0, &expr) == 0 &&
		expr_parse(&table, "a - b.1", &expr) == 0 &&
		expr_declare(&table, "d", expr, &expr) == 0);
	if (expr_parse(&table, text, &expr) == 0)
		evaluate(&table, a, b, expr);
	expr_table_fini(&table);
	free(text);
	return 0;
}
