// SPDX-License-Identifier: MIT
/* Evaluates a table of terms in checked 64-bit arithmetic, and explains what has no value. */
#include "lib/plan/expr.h"

static struct expr_value known(int64_t number)
{
	return (struct expr_value){ number, EXPR_OK };
}

static struct expr_value faulty(enum expr_fault fault)
{
	return (struct expr_value){ 0, fault };
}

/* Both round towards minus infinity, where C's round towards zero. */
static struct expr_value divide(int64_t a, int64_t b, bool remainder)
{
	bool too_high;

	if (b == 0)
		return faulty(EXPR_BY_ZERO);
	if (a == INT64_MIN && b == -1)
		return remainder ? known(0) : faulty(EXPR_OVERFLOW);
	too_high = a % b != 0 && (a < 0) != (b < 0);
	return known(remainder ? a % b + (too_high ? b : 0) : a / b - too_high);
}

static struct expr_value apply(enum expr_op op, int64_t a, int64_t b)
{
	int64_t result;

	switch (op) {
	case EXPR_ADD:
		return __builtin_add_overflow(a, b, &result) ? faulty(EXPR_OVERFLOW) :
							       known(result);
	case EXPR_SUBTRACT:
		return __builtin_sub_overflow(a, b, &result) ? faulty(EXPR_OVERFLOW) :
							       known(result);
	case EXPR_MULTIPLY:
		return __builtin_mul_overflow(a, b, &result) ? faulty(EXPR_OVERFLOW) :
							       known(result);
	case EXPR_DIVIDE:
	case EXPR_MODULO:
		return divide(a, b, op == EXPR_MODULO);
	case EXPR_LESS:
		return known(a < b);
	case EXPR_AT_MOST:
		return known(a <= b);
	case EXPR_GREATER:
		return known(a > b);
	case EXPR_AT_LEAST:
		return known(a >= b);
	case EXPR_EQUAL:
		return known(a == b);
	case EXPR_UNEQUAL:
		return known(a != b);
	case EXPR_AND:
		return known(a && b);
	case EXPR_OR:
		return known(a || b);
	case EXPR_MIN:
		return known(a < b ? a : b);
	case EXPR_MAX:
		return known(a > b ? a : b);
	case EXPR_NUMBER:
	case EXPR_FREE:
	case EXPR_DERIVED:
		break;
	}
	__builtin_unreachable();
}

static struct expr_value combine(enum expr_op op, struct expr_value a, struct expr_value b)
{
	/* As in C, a left side that settles the matter hides a fault on the right. */
	if (!a.fault && ((op == EXPR_AND && !a.number) || (op == EXPR_OR && a.number)))
		return known(op == EXPR_OR);
	if (a.fault || b.fault)
		return faulty(a.fault > b.fault ? a.fault : b.fault);
	return apply(op, a.number, b.number);
}

void expr_evaluate(const struct expr_table *table, struct expr_value *values, bool derive)
{
	for (size_t i = 0; i < table->count; i++) {
		const struct expr_term *term = &table->terms[i];

		if (term->op == EXPR_NUMBER)
			values[i] = known(term->number);
		else if (term->op > EXPR_DERIVED)
			values[i] = combine(term->op, values[term->left], values[term->right]);
		else if (term->op == EXPR_DERIVED && derive)
			values[i] = values[term->left];
	}
}

/* The next dimension that *@text names, or 0.  Moves *@text past it. */
static expr_id next_dimension(const struct expr_table *table, const char **text)
{
	while (**text) {
		const size_t length = expr_name_length(*text);
		const expr_id dimension = expr_find(table, *text, length);

		*text += max_u64(length, 1);
		if (dimension)
			return dimension;
	}
	return 0;
}

static bool names_before(const struct expr_table *table, const char *text, const char *end,
			 expr_id dimension)
{
	while (next_dimension(table, &text) != dimension)
		;
	return text < end;
}

struct phrase expr_context(const struct expr_table *table, const struct expr_value *values,
			   expr_id expr)
{
	const char *text = table->terms[expr].text, *at = text;
	struct phrase list = { "" };
	expr_id dimension;

	while ((dimension = next_dimension(table, &at))) {
		if (values[dimension].fault || dimension == expr ||
		    names_before(table, text, at, dimension))
			continue;
		phrase_list_add(&list, phrase("%s = %" PRId64, table->terms[dimension].text,
					      values[dimension].number)
					       .text);
	}
	return list.text[0] ? phrase(" (with %s)", list.text) : list;
}

/* The free dimension for want of which @expr has no value. */
static const char *missing(const struct expr_table *table, const struct expr_value *values,
			   expr_id expr)
{
	const struct expr_term *term = &table->terms[expr];

	while (term->op != EXPR_FREE)
		term = &table->terms[values[term->left].fault == values[expr].fault ? term->left :
										      term->right];
	return term->text;
}

int expr_refuse(const struct expr_table *table, const struct expr_value *values, expr_id expr,
		int64_t min, int64_t max)
{
	const struct phrase text = quote(table->terms[expr].text);
	const struct phrase context = expr_context(table, values, expr);

	switch (values[expr].fault) {
	case EXPR_OVERFLOW:
		return fail(-ERANGE, "%s overflows 64 bits%s", text.text, context.text);
	case EXPR_BY_ZERO:
		return fail(-ERANGE, "%s divides by zero%s", text.text, context.text);
	case EXPR_UNREAD:
		return fail(-EINVAL, "the result %s has not been read",
			    quote(missing(table, values, expr)).text);
	case EXPR_UNSET:
		return fail(-EINVAL, "the dimension %s is not set",
			    quote(missing(table, values, expr)).text);
	case EXPR_OK:
		break;
	}
	return fail(-ERANGE, "%s is %" PRId64 "%s, expected %" PRId64 " to %" PRId64, text.text,
		    values[expr].number, context.text, min, max);
}
