// SPDX-License-Identifier: MIT
/* The timeline as a picture, whose size does not grow with the trace. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/weir/common/output.h"
#include "tools/weir/common/text.h"
#include "tools/weir/trace/trace.h"

/* In pixels. */
#define WIDTH 960
#define MARGIN 16
#define LEFT 130
#define PLOT (WIDTH - LEFT - MARGIN)
#define TOP 44
#define BAR 24
#define TALL_BAR 76 /* in a row with names that are turned on end */
#define ROW_GAP 28
#define LETTER 6.5 /* about the width of one */
#define LETTER_HEIGHT 10
#define PADDING 4   /* round a name */
#define ARROW_GAP 4 /* arrows to one row that are closer than this are left out */

#define MAX_ROWS 32
#define MIN_LETTERS 6 /* of a name that is cut, with its ellipsis */

/* Spans of one name that follow each other with no gap to be seen.  They share a label. */
struct run {
	const struct span *first; /* NULL before any */
	double left, right;
};

struct row {
	bool used; /* within the range */
	bool tall;
	int y;			       /* of its middle; 0 for a track that is not shown */
	double drawn_to[N_CATEGORIES]; /* spans under a pixel share one */
	double last_arrow;
	struct run run;
};

struct picture {
	const struct trace *trace;
	int64_t from, to; /* the range that is shown, on the trace's clock */
	FILE *file;
	struct row *rows; /* for each track */
	bool has_category[N_CATEGORIES], has_arrows;
	size_t left_out;
	int bottom;
};

static double x_of(const struct picture *picture, int64_t time)
{
	double part = (double)(time - picture->from) / (double)(picture->to - picture->from);

	return LEFT + PLOT * fmin(fmax(part, 0), 1);
}

static bool is_in_range(const struct picture *picture, int64_t time)
{
	return time >= picture->from && time <= picture->to;
}

static bool shows_span(const struct picture *picture, const struct span *span)
{
	if (span->start == span->end)
		return is_in_range(picture, span->start);
	return span->end > picture->from && span->start < picture->to;
}

/* An arrow at an end of the trace may lie just beyond its spans. */
static bool shows_arrow(const struct picture *picture, const struct arrow *arrow)
{
	const struct trace *trace = picture->trace;

	return (picture->from == trace->start || arrow->from.time >= picture->from) &&
	       (picture->to == trace->end || arrow->to.time <= picture->to);
}

static int bar_of(const struct row *row)
{
	return row->tall ? TALL_BAR : BAR;
}

static bool starts_letter(char byte)
{
	return (byte & 0xc0) != 0x80;
}

/* As character data, of at most @letters. */
static void put_text(FILE *file, const char *raw, size_t letters)
{
	char *text = printable_text(raw);

	for (const char *next = text; *next; next++) {
		if (starts_letter(*next) && letters-- == 0) {
			fputs("&#x2026;", file);
			break;
		}
		/* XML has no way to write U+FFFE and U+FFFF. */
		if (!strncmp(next, "\xef\xbf\xbe", 3) || !strncmp(next, "\xef\xbf\xbf", 3)) {
			fputs("&#xfffd;", file);
			next += 2;
		} else if (strchr("<>&", *next)) {
			fprintf(file, "&#%d;", *next);
		} else {
			putc(*next, file);
		}
	}
	free(text);
}

static void draw_text(FILE *file, double x, int y, const char *style, const char *text,
		      size_t letters)
{
	fprintf(file, "<text x='%.1f' y='%d' %s>", x, y, style);
	put_text(file, text, letters);
	fputs("</text>\n", file);
}

static size_t count_letters(const char *raw)
{
	char *text = printable_text(raw);
	size_t count = 0;

	for (const char *next = text; *next; next++)
		count += starts_letter(*next);
	free(text);
	return count;
}

static size_t letters_that_fit(double pixels)
{
	return (size_t)fmax((pixels - PADDING) / LETTER, 0);
}

static const char *name_of(const struct picture *picture, const struct run *run)
{
	return picture->trace->names[run->first->name].text;
}

/* Whether a kernel's name would show more of itself if it stood on end in a tall bar. */
static bool is_turned(const struct picture *picture, const struct run *run)
{
	const size_t across = letters_that_fit(run->right - run->left);

	return run->first->category == CATEGORY_KERNEL &&
	       across < count_letters(name_of(picture, run)) && across < letters_that_fit(TALL_BAR);
}

static bool holds_a_letter(const struct run *run)
{
	return run->first && run->right - run->left >= LETTER_HEIGHT;
}

/* Calls @fn for each row's runs that are wide enough for a letter.  Waits have no label. */
static void for_each_run(struct picture *picture, void (*fn)(struct picture *, struct row *))
{
	const struct trace *trace = picture->trace;

	for (const struct span *span = trace->spans; span < trace->spans + trace->n_spans; span++) {
		const double left = x_of(picture, span->start), right = x_of(picture, span->end);
		struct row *row = &picture->rows[span->track];
		struct run *run = &row->run;

		if (span->category == CATEGORY_WAIT || !shows_span(picture, span))
			continue;
		if (run->first && run->first->name == span->name && left < run->right + 1) {
			run->right = fmax(run->right, right);
			continue;
		}
		if (holds_a_letter(run))
			fn(picture, row);
		/* Labels must not lie over each other, even if spans do. */
		*run = (struct run){ span, fmax(left, run->right), fmax(right, run->right) };
	}
	for (struct row *row = picture->rows; row < picture->rows + trace->n_tracks; row++) {
		if (holds_a_letter(&row->run))
			fn(picture, row);
		row->run = (struct run){ 0 };
	}
}

static void make_room_for_label(struct picture *picture, struct row *row)
{
	row->tall |= is_turned(picture, &row->run);
}

static void draw_label(struct picture *picture, struct row *row)
{
	const struct run *run = &row->run;
	const double middle = (run->left + run->right) / 2;
	const char *name = name_of(picture, run);
	size_t room = letters_that_fit(run->right - run->left);
	char style[96] = "class='name' text-anchor='middle'";

	if (!row->y)
		return;
	if (is_turned(picture, run)) {
		room = letters_that_fit(TALL_BAR);
		sprintf(style + strlen(style), " transform='rotate(-90 %.1f %d)'", middle, row->y);
	}
	if (count_letters(name) <= room)
		draw_text(picture->file, middle, row->y + 4, style, name, room);
	else if (room >= MIN_LETTERS)
		draw_text(picture->file, middle, row->y + 4, style, name, room - 1);
}

static void find_contents(struct picture *picture)
{
	const struct trace *trace = picture->trace;

	for (const struct span *span = trace->spans; span < trace->spans + trace->n_spans; span++) {
		if (!shows_span(picture, span))
			continue;
		picture->rows[span->track].used = true;
		picture->has_category[span->category] = true;
	}
	for (size_t i = 0; i < trace->n_arrows; i++) {
		const struct arrow *arrow = &trace->arrows[i];

		if (!shows_arrow(picture, arrow))
			continue;
		picture->rows[arrow->from.track].used = true;
		picture->rows[arrow->to.track].used = true;
		picture->has_arrows = true;
	}
}

static void place_rows(struct picture *picture)
{
	size_t count = 0;

	find_contents(picture);
	for_each_run(picture, make_room_for_label);
	picture->bottom = TOP;
	for (size_t i = 0; i < picture->trace->n_tracks; i++) {
		struct row *row = &picture->rows[i];
		const int height = bar_of(row) + ROW_GAP;

		if (!row->used)
			continue;
		if (++count > MAX_ROWS) {
			picture->left_out++;
			continue;
		}
		row->y = picture->bottom + height / 2;
		picture->bottom += height;
	}
}

static void draw_legend(const struct picture *picture)
{
	double x = LEFT;

	for (int i = 0; i < N_CATEGORIES; i++) {
		if (!picture->has_category[i])
			continue;
		fprintf(picture->file, "<rect x='%.1f' y='16' width='12' height='12' fill='%s'/>\n",
			x, categories[i].colour);
		draw_text(picture->file, x + 17, 26, "", categories[i].name, SIZE_MAX);
		x += 36 + LETTER * (double)strlen(categories[i].name);
	}
	if (!picture->has_arrows)
		return;
	fprintf(picture->file, "<path d='M%.1f 22h18' stroke='#333' marker-end='url(#head)'/>\n",
		x);
	draw_text(picture->file, x + 24, 26, "", "from a fence to its waiter", SIZE_MAX);
}

struct unit {
	double ns;
	const char *name;
};

static struct unit unit_for(int64_t time)
{
	if (time < 2 * MSEC)
		return (struct unit){ USEC, "&#xb5;s" };
	if (time < 2 * SEC)
		return (struct unit){ MSEC, "ms" };
	return (struct unit){ SEC, "s" };
}

/* The least of 1, 2 or 5 times a power of ten that gives no more than about ten ticks. */
static int64_t tick_step(int64_t length)
{
	static const int64_t factors[] = { 1, 2, 5 };

	for (int64_t power = 1;; power *= 10) {
		for (size_t i = 0; i < ARRAY_SIZE(factors); i++) {
			if (length / (factors[i] * power) <= 10)
				return factors[i] * power;
		}
	}
}

/* Times count from the start of the trace, whatever the range. */
static void draw_axis(const struct picture *picture)
{
	const struct trace *trace = picture->trace;
	const int64_t first = picture->from - trace->start, last = picture->to - trace->start;
	const int64_t step = tick_step(last - first);
	const struct unit unit = unit_for(last);

	for (int64_t time = (first + step - 1) / step * step; time <= last; time += step) {
		double x = x_of(picture, trace->start + time);

		fprintf(picture->file,
			"<path d='M%.1f %dV%d' stroke='#ececec'/>\n"
			"<text x='%.1f' y='%d' text-anchor='%s' fill='#666'>%.15g %s</text>\n",
			x, TOP, picture->bottom + 4, x, picture->bottom + 18,
			x > WIDTH - 2 * MARGIN ? "end" : "middle", (double)time / unit.ns,
			unit.name);
	}
}

static void draw_row_names(const struct picture *picture)
{
	const size_t letters = (size_t)((LEFT - MARGIN) / LETTER) - 2;

	for (size_t i = 0; i < picture->trace->n_tracks; i++) {
		const struct track *track = &picture->trace->tracks[i];
		int y = picture->rows[i].y;

		if (!y)
			continue;
		draw_text(picture->file, MARGIN, y - 2, "font-weight='bold'", track->name, letters);
		draw_text(picture->file, MARGIN, y + 12, "fill='#666'", track->device, letters);
	}
}

static void draw_span(struct picture *picture, const struct span *span)
{
	const char *name = picture->trace->names[span->name].text;
	struct row *row = &picture->rows[span->track];
	double x = x_of(picture, span->start), width = x_of(picture, span->end) - x;
	bool waits = span->category == CATEGORY_WAIT;
	int height = waits ? BAR / 3 : bar_of(row);

	if (!row->y || !shows_span(picture, span))
		return;
	if ((waits && width < 0.5) || x + width < row->drawn_to[span->category])
		return;
	/* A gap keeps neighbours apart. */
	width = width > 3 ? width - 0.5 : fmax(width, 1);
	row->drawn_to[span->category] = fmax(x + width, row->drawn_to[span->category] + 1);
	fprintf(picture->file, "<rect x='%.1f' y='%d' width='%.1f' height='%d' fill='%s'><title>",
		x, row->y - height / 2, width, height, categories[span->category].colour);
	put_text(picture->file, name, SIZE_MAX);
	fprintf(picture->file, ", %s", format_ms((double)(span->end - span->start) / 1e6).text);
	if (span->note) {
		fputs(": ", picture->file);
		put_text(picture->file, picture->trace->notes[span->note - 1].text, SIZE_MAX);
	}
	fputs("</title></rect>\n", picture->file);
}

static void draw_arrow(struct picture *picture, const struct arrow *arrow)
{
	struct row *from = &picture->rows[arrow->from.track], *to = &picture->rows[arrow->to.track];
	double x = x_of(picture, arrow->to.time);
	int direction = to->y > from->y ? 1 : -1;

	if (!shows_arrow(picture, arrow))
		return;
	if (!from->y || !to->y || from == to || x < to->last_arrow + ARROW_GAP)
		return;
	to->last_arrow = x;
	fprintf(picture->file,
		"<path class='arrow' d='M%.1f %dL%.1f %d' stroke='#333' stroke-width='.8' "
		"marker-end='url(#head)'/>\n",
		x_of(picture, arrow->from.time), from->y + direction * bar_of(from) / 2, x,
		to->y - direction * bar_of(to) / 2);
}

static void draw(struct picture *picture)
{
	const struct trace *trace = picture->trace;
	int height = picture->bottom + (picture->left_out ? 52 : 32);

	fprintf(picture->file,
		"<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
		"font-family='sans-serif' font-size='11' fill='#222'>\n"
		"<marker id='head' markerUnits='userSpaceOnUse' markerWidth='6' markerHeight='6' "
		"refX='6' refY='3' orient='auto'><path d='M0 .5L6 3L0 5.5z' fill='#333'/></marker>\n"
		"<rect width='100%%' height='100%%' fill='#fff'/>\n",
		WIDTH, height, WIDTH, height);
	draw_legend(picture);
	draw_axis(picture);
	draw_row_names(picture);
	for (size_t i = 0; i < trace->n_spans; i++)
		draw_span(picture, &trace->spans[i]);
	for_each_run(picture, draw_label);
	for (size_t i = 0; i < trace->n_arrows; i++)
		draw_arrow(picture, &trace->arrows[i]);
	if (picture->left_out)
		fprintf(picture->file, "<text x='%d' y='%d'>%zu more streams are left out</text>\n",
			MARGIN, height - 12, picture->left_out);
	fputs("</svg>\n", picture->file);
}

static int write_picture(const struct output *output, int fd)
{
	struct picture picture = *(const struct picture *)output->contents;
	bool failed;

	picture.file = fdopen(dup(fd), "w");
	if (!picture.file)
		return complain("%s: %m", output->path);
	picture.rows = allocate(picture.trace->n_tracks * sizeof(*picture.rows));
	place_rows(&picture);
	draw(&picture);
	free(picture.rows);
	failed = ferror(picture.file);
	if (fclose(picture.file) || failed)
		return complain("%s: %m", output->path);
	return 0;
}

int trace_draw(const struct trace *trace, struct range range, const char *path)
{
	const int64_t length = trace->end - trace->start;
	const struct picture picture = {
		.trace = trace,
		.from = trace->start + range.from,
		.to = trace->start + (range.to < length ? range.to : length),
	};
	struct output output = { path, write_picture, &picture, .may_overwrite = true };
	int r;

	if (range.from >= length)
		return complain("--from is past the end of the trace, which lasts %s",
				format_ms((double)length / MSEC).text);
	r = outputs_init(&output, 1);
	if (r == 0)
		r = outputs_write(&output, 1);
	outputs_fini(&output, 1);
	return r;
}
