// SPDX-License-Identifier: MIT
/* Parses expressions into a table of terms, by precedence climbing. */
#include <stdio.h>
#include <stdlib.h>

#include "lib/plan/expr.h"

#define DIGITS "0123456789"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"

struct scanner {
	struct expr_table *table;
	const char *text, *at;
	unsigned int depth;
};

/* A sign comes before those that it begins with. */
static const struct binary {
	const char *sign;
	enum expr_op op;
	int precedence;
} binaries[] = {
	{ "||", EXPR_OR, 1 },	   { "&&", EXPR_AND, 2 },     { "==", EXPR_EQUAL, 3 },
	{ "!=", EXPR_UNEQUAL, 3 }, { "<=", EXPR_AT_MOST, 4 }, { ">=", EXPR_AT_LEAST, 4 },
	{ "<", EXPR_LESS, 4 },	   { ">", EXPR_GREATER, 4 },  { "+", EXPR_ADD, 5 },
	{ "-", EXPR_SUBTRACT, 5 }, { "*", EXPR_MULTIPLY, 6 }, { "/", EXPR_DIVIDE, 6 },
	{ "%", EXPR_MODULO, 6 },
};

static int append(struct expr_table *table, struct expr_term term, expr_id *out)
{
	if (table->count > EXPR_MAX_TERMS)
		return fail(-E2BIG,
			    "the expressions have more than the limit of %d different terms",
			    EXPR_MAX_TERMS);
	if (table->count == table->capacity) {
		const size_t capacity = max_u64(2 * table->capacity, 1);
		struct expr_term *terms = reallocarray(table->terms, capacity, sizeof(*terms));

		if (!terms)
			return fail_memory();
		table->terms = terms;
		table->capacity = capacity;
	}
	*out = table->count;
	table->terms[table->count++] = term;
	return 0;
}

static int remember(json_t *index, const char *key, expr_id expr)
{
	return json_object_set_new_nocheck(index, key, json_integer(expr)) ? fail_memory() : 0;
}

/* Finds the term, or adds it. */
static int intern(struct expr_table *table, struct expr_term term, expr_id *out)
{
	char key[64];
	int r;

	snprintf(key, sizeof(key), "%d %u %u %" PRId64, term.op, term.left, term.right,
		 term.number);
	*out = json_integer_value(json_object_get(table->keys, key));
	if (*out)
		return 0;
	r = append(table, term, out);
	return r < 0 ? r : remember(table->keys, key, *out);
}

static int combine(struct expr_table *table, enum expr_op op, expr_id left, expr_id right,
		   expr_id *out)
{
	return intern(table, (struct expr_term){ .op = op, .left = left, .right = right }, out);
}

static int intern_number(struct expr_table *table, int64_t number, expr_id *out)
{
	return intern(table, (struct expr_term){ .op = EXPR_NUMBER, .number = number }, out);
}

static int set_text(struct expr_table *table, expr_id expr, const char *text)
{
	struct expr_term *term = &table->terms[expr];

	if (!term->text)
		term->text = strdup(text);
	return term->text ? 0 : fail_memory();
}

int expr_table_init(struct expr_table *table)
{
	expr_id none;

	*table = (struct expr_table){
		.names = json_object(),
		.texts = json_object(),
		.keys = json_object(),
	};
	if (!table->names || !table->texts || !table->keys)
		return fail_memory();
	return append(table, (struct expr_term){ .op = EXPR_NUMBER }, &none);
}

void expr_table_seal(struct expr_table *table)
{
	json_decref(table->texts);
	json_decref(table->keys);
	table->texts = table->keys = NULL;
}

void expr_table_fini(struct expr_table *table)
{
	expr_table_seal(table);
	json_decref(table->names);
	for (size_t i = 0; i < table->count; i++)
		free(table->terms[i].text);
	free(table->terms);
}

size_t expr_name_length(const char *text)
{
	return *text && strchr(LETTERS, *text) ? strspn(text, LETTERS DIGITS ".") : 0;
}

expr_id expr_find(const struct expr_table *table, const char *name, size_t length)
{
	char key[EXPR_MAX_NAME + 1];

	if (length > EXPR_MAX_NAME)
		return 0;
	memcpy(key, name, length);
	key[length] = '\0';
	return json_integer_value(json_object_get(table->names, key));
}

int expr_declare(struct expr_table *table, const char *name, expr_id definition, expr_id *out)
{
	const struct expr_term term = { .op = definition ? EXPR_DERIVED : EXPR_FREE,
					.left = definition };
	int r;

	if (!*name || name[expr_name_length(name)])
		return fail(-EINVAL, "expected a name of letters, digits, _ and ., which begins "
				     "with a letter or _");
	if (strlen(name) > EXPR_MAX_NAME)
		return fail(-E2BIG, "the name has %zu bytes, over the limit of %d", strlen(name),
			    EXPR_MAX_NAME);
	r = append(table, term, out);
	if (r == 0)
		r = set_text(table, *out, name);
	return r < 0 ? r : remember(table->names, name, *out);
}

int expr_constant(struct expr_table *table, int64_t number, expr_id *out)
{
	int r = intern_number(table, number, out);

	return r < 0 ? r : set_text(table, *out, phrase("%" PRId64, number).text);
}

static void skip_space(struct scanner *scanner)
{
	scanner->at += strspn(scanner->at, " \t\r\n");
}

static bool take(struct scanner *scanner, char sign)
{
	skip_space(scanner);
	if (*scanner->at != sign)
		return false;
	scanner->at++;
	return true;
}

static int refuse(const struct scanner *scanner, const char *expected)
{
	return fail(-EINVAL, "column %td: found %s, expected %s", scanner->at - scanner->text + 1,
		    *scanner->at ? quote(scanner->at).text : "the end", expected);
}

static int expect(struct scanner *scanner, char sign)
{
	return take(scanner, sign) ? 0 :
				     refuse(scanner, phrase("an operator or \"%c\"", sign).text);
}

static int parse_number(struct scanner *scanner, expr_id *out)
{
	const size_t length = strspn(scanner->at, DIGITS);
	int64_t number = 0;

	for (size_t i = 0; i < length; i++) {
		if (__builtin_mul_overflow(number, 10, &number) ||
		    __builtin_add_overflow(number, scanner->at[i] - '0', &number))
			return fail(-ERANGE, "found the number %s, expected one under 2^63",
				    quote_bytes(scanner->at, length).text);
	}
	scanner->at += length;
	return intern_number(scanner->table, number, out);
}

static int refuse_name(const struct expr_table *table, const char *name, size_t length)
{
	struct phrase names = { "" };
	const char *known;
	json_t *expr;

	json_object_foreach(table->names, known, expr)
		phrase_list_add(&names, quote(known).text);
	return fail(-EINVAL, "unknown dimension %s; those before it are %s",
		    quote_bytes(name, length).text, names.text[0] ? names.text : "none");
}

/* These call each other, to a depth that parse_operand() limits. */
/* NOLINTBEGIN(misc-no-recursion) */
static int parse_binary(struct scanner *scanner, int precedence, expr_id *out);

/* A dimension, or a call of min() or max(). */
static int parse_name(struct scanner *scanner, expr_id *out)
{
	const char *name = scanner->at;
	const size_t length = expr_name_length(name);
	const bool is_min = length == 3 && !strncmp(name, "min", 3);
	const bool is_max = length == 3 && !strncmp(name, "max", 3);
	expr_id left, right;
	int r;

	scanner->at += length;
	if (!(is_min || is_max) || !take(scanner, '(')) {
		*out = expr_find(scanner->table, name, length);
		return *out ? 0 : refuse_name(scanner->table, name, length);
	}
	r = parse_binary(scanner, 0, &left) ?: expect(scanner, ',');
	if (r == 0)
		r = parse_binary(scanner, 0, &right) ?: expect(scanner, ')');
	return r != 0 ? r : combine(scanner->table, is_min ? EXPR_MIN : EXPR_MAX, left, right, out);
}

static int parse_operand(struct scanner *scanner, expr_id *out)
{
	expr_id zero = 0, negated = 0;
	int r;

	*out = 0;
	if (scanner->depth++ > EXPR_MAX_DEPTH)
		return fail(-E2BIG, "it is nested deeper than the limit of %d levels",
			    EXPR_MAX_DEPTH);
	if (take(scanner, '(')) {
		r = parse_binary(scanner, 0, out) ?: expect(scanner, ')');
	} else if (take(scanner, '-')) {
		r = parse_operand(scanner, &negated) ?: intern_number(scanner->table, 0, &zero);
		if (r == 0)
			r = combine(scanner->table, EXPR_SUBTRACT, zero, negated, out);
	} else if (strspn(scanner->at, DIGITS)) {
		r = parse_number(scanner, out);
	} else if (expr_name_length(scanner->at)) {
		r = parse_name(scanner, out);
	} else {
		r = refuse(scanner, "a number, a dimension or \"(\"");
	}
	scanner->depth--;
	return r;
}

static const struct binary *next_binary(struct scanner *scanner)
{
	skip_space(scanner);
	for (size_t i = 0; i < ARRAY_SIZE(binaries); i++)
		if (!strncmp(scanner->at, binaries[i].sign, strlen(binaries[i].sign)))
			return &binaries[i];
	return NULL;
}

/* Takes the operators that bind tighter than @precedence. */
static int parse_binary(struct scanner *scanner, int precedence, expr_id *out)
{
	const struct binary *binary;
	int r = parse_operand(scanner, out);

	while (r == 0 && (binary = next_binary(scanner)) && binary->precedence > precedence) {
		expr_id right;

		scanner->at += strlen(binary->sign);
		r = parse_binary(scanner, binary->precedence, &right);
		if (r == 0)
			r = combine(scanner->table, binary->op, *out, right, out);
	}
	return r;
}
/* NOLINTEND(misc-no-recursion) */

int expr_parse(struct expr_table *table, const char *text, expr_id *out)
{
	struct scanner scanner = { .table = table, .text = text, .at = text };
	int r;

	*out = json_integer_value(json_object_get(table->texts, text));
	if (*out)
		return 0;
	if (strlen(text) > EXPR_MAX_LENGTH)
		r = fail(-E2BIG, "it has %zu bytes, over the limit of %d", strlen(text),
			 EXPR_MAX_LENGTH);
	else
		r = parse_binary(&scanner, 0, out);
	if (r == 0 && *scanner.at)
		r = refuse(&scanner, "an operator or the end");
	if (r == 0)
		r = set_text(table, *out, text) ?: remember(table->texts, text, *out);
	return r < 0 ? fail_in(r, "expression %s", quote(text).text) : 0;
}
