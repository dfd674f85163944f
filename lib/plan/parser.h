/* SPDX-License-Identifier: MIT */
/* What the files that turn a plan's JSON into a spec share. */
#ifndef WEIR_PLAN_PARSER_H
#define WEIR_PLAN_PARSER_H

#include "lib/plan/shape.h"

struct parser {
	struct spec *spec;
	/* Each maps a name to its index in the spec. */
	json_t *buffers;
	json_t *kernels;
	json_t *dimensions;
	size_t n_steps; /* of all the variants so far */
};

int copy_string(const json_t *value, char **out);
/* Enters @name in @index as its next item, and copies it. */
int declare(json_t *index, const char *name, char **copy);
/* Finds the name @value in @index, which lists things of this @kind. */
int look_up(const json_t *value, json_t *index, const char *kind, size_t *out);
/* A whole number or a string. */
int parse_expression(const json_t *value, const struct parser *parser, expr_id *out);
/* A whole number up to @max, or from version 2 on an expression. */
int parse_amount(const json_t *value, const struct parser *parser, uint64_t max,
		 struct amount *out);

int parse_dimensions(struct parser *parser, json_t *root);
int parse_entries(struct parser *parser, json_t *root);
/* With the dimensions, and the list of state. */
void free_entries(struct spec *spec);
/* The "steps" of @object. */
int parse_steps(struct parser *parser, json_t *object, struct spec_variant *variant);
void free_steps(struct spec_variant *variant);

/* Once the buffers are parsed: lists the ports, and gives each its shape and capacity. */
int spec_measure_ports(struct spec *spec);
/* Once all is parsed: divides variants into stages, and finds what each entry uses. */
int spec_analyse(struct spec *spec);

#endif
