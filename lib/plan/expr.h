/* SPDX-License-Identifier: MIT */
/*
 * Integer expressions over named dimensions.  All of a plan's are terms of one table, in
 * which equal terms are one, and each follows its operands.  So one pass evaluates them all.
 */
#ifndef WEIR_PLAN_EXPR_H
#define WEIR_PLAN_EXPR_H

#include <jansson.h>

#include "lib/plan/phrase.h"

#define EXPR_MAX_LENGTH 16384
#define EXPR_MAX_NAME 255
#define EXPR_MAX_DEPTH 128 /* of brackets and signs */
#define EXPR_MAX_TERMS 250000

/* The index of a term.  0 stands for none. */
typedef uint32_t expr_id;

enum expr_op {
	EXPR_NUMBER,
	EXPR_FREE,    /* a dimension, whose value the caller puts in its place */
	EXPR_DERIVED, /* a dimension that equals its left operand */
	EXPR_ADD,
	EXPR_SUBTRACT,
	EXPR_MULTIPLY,
	EXPR_DIVIDE,
	EXPR_MODULO,
	EXPR_LESS,
	EXPR_AT_MOST,
	EXPR_GREATER,
	EXPR_AT_LEAST,
	EXPR_EQUAL,
	EXPR_UNEQUAL,
	EXPR_AND,
	EXPR_OR,
	EXPR_MIN,
	EXPR_MAX,
};

struct expr_term {
	enum expr_op op;
	expr_id left, right;
	int64_t number;
	char *text; /* of a whole expression or a dimension, as it was first written; else NULL */
};

struct expr_table {
	struct expr_term *terms;
	size_t count, capacity;
	/* These map strings to terms.  Sealing drops the last two. */
	json_t *names, *texts, *keys;
};

/* Why a term has no value.  One that needs it has none either. */
enum expr_fault {
	EXPR_OK,
	EXPR_OVERFLOW,
	EXPR_BY_ZERO,
	EXPR_UNREAD, /* a result that is yet to come */
	EXPR_UNSET,
};

struct expr_value {
	int64_t number;
	enum expr_fault fault;
};

/* Whether or not it succeeds, @table needs expr_table_fini(). */
int expr_table_init(struct expr_table *table);
/* Frees what only parsing needs. */
void expr_table_seal(struct expr_table *table);
void expr_table_fini(struct expr_table *table);

/* Adds a dimension with a new name.  It is a derived one if it has a @definition. */
int expr_declare(struct expr_table *table, const char *name, expr_id definition, expr_id *out);
int expr_parse(struct expr_table *table, const char *text, expr_id *out);
int expr_constant(struct expr_table *table, int64_t number, expr_id *out);
/* The length of the name that @text begins with, or 0. */
size_t expr_name_length(const char *text);
/* The dimension with this name, or 0. */
expr_id expr_find(const struct expr_table *table, const char *name, size_t length);

/*
 * @values has one for each term, and those of the free dimensions are set.  Without
 * @derive, the derived dimensions keep what they have too.
 */
void expr_evaluate(const struct expr_table *table, struct expr_value *values, bool derive);
/* " (with a = 1, b = 2)" for the dimensions in @expr that have values, or "". */
struct phrase expr_context(const struct expr_table *table, const struct expr_value *values,
			   expr_id expr);
/* Fails with the reason why @expr has no value from @min to @max. */
int expr_refuse(const struct expr_table *table, const struct expr_value *values, expr_id expr,
		int64_t min, int64_t max);

static inline int expr_get(const struct expr_table *table, const struct expr_value *values,
			   expr_id expr, int64_t min, int64_t max, int64_t *out)
{
	*out = values[expr].number;
	if (unlikely(values[expr].fault || *out < min || *out > max))
		return expr_refuse(table, values, expr, min, max);
	return 0;
}

#endif
