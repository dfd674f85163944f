// SPDX-License-Identifier: MIT
// The order that the sorting kernels share.  No two elements of a row are level in it.

bool is_smaller(VALUE a, VALUE b)
{
#if HAS_NAN
	return !isnan(a.x) && (isnan(b.x) || a.x < b.x);
#else
	return less(a, b).x;
#endif
}

// Whether @a comes before @b, given that it lies before @b in the row.
bool stays_ahead(VALUE a, VALUE b)
{
	return DESCENDING != 0 ? !is_smaller(a, b) : !is_smaller(b, a);
}
