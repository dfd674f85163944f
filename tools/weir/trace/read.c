// SPDX-License-Identifier: MIT
/* Reads a trace one event at a time, and keeps a few numbers of each. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "tools/weir/common/text.h"
#include "tools/weir/trace/trace.h"

#define MAX_EVENT 16384	      /* bytes */
#define MAX_NAMED 65536	      /* tracks, and names */
#define MAX_MICROSECONDS 1e15 /* 31 years */

const struct category_info categories[N_CATEGORIES] = {
	[CATEGORY_KERNEL] = { "kernel", "#f0a04b", true },
	[CATEGORY_COPY] = { "copy", "#5b9bd5", true },
	[CATEGORY_FILE] = { "file", "#66bb88", true },
	[CATEGORY_NETWORK] = { "network", "#b08ad6", true },
	[CATEGORY_CALLBACK] = { "callback", "#e57f8d", true },
	[CATEGORY_STAGING] = { "staging", "#a9cbe8", false },
	[CATEGORY_HOST] = { "host", "#d9c98c", false },
	[CATEGORY_WAIT] = { "wait", "#d5d8dc", false },
};

struct reader {
	const char *path;
	FILE *file;
	uint64_t size, line;
	struct trace *trace;
	json_t *track_numbers, *name_numbers, *note_numbers, *host_numbers;
	struct point signal; /* where the latest arrow starts */
	json_int_t signal_id;
};

/* Makes room for one more element.  The array is full, and doubles, when @count is a power of two.
 */
static void *grow(void *array, size_t count, size_t size)
{
	void *larger;

	if (count & (count - 1))
		return array;
	larger = allocate((count ? 2 * count : 1) * size);
	if (count)
		memcpy(larger, array, count * size);
	free(array);
	return larger;
}

#define append(array, count) ((array) = grow(array, count, sizeof(*(array))), &(array)[(count)++])

static int refuse(const struct reader *reader, const char *why)
{
	return complain("%s:%" PRIu64 ": not a weir trace: %s", reader->path, reader->line, why);
}

/* The number that @key has in @numbers, which is the next free one if it is new. */
static int number_of(const struct reader *reader, json_t *numbers, const char *key)
{
	size_t count = json_object_size(numbers);
	const json_t *known = json_object_get(numbers, key);

	if (known)
		return (int)json_integer_value(known);
	if (count == MAX_NAMED)
		return complain("%s: over the limit of %d streams or kernels", reader->path,
				MAX_NAMED);
	json_object_set_new(numbers, key, json_integer((json_int_t)count));
	return (int)count;
}

static int track_number(struct reader *reader, json_int_t process, json_int_t thread)
{
	struct trace *trace = reader->trace;
	char key[48];
	int number;

	snprintf(key, sizeof(key), "%lld %lld", (long long)process, (long long)thread);
	number = number_of(reader, reader->track_numbers, key);
	if (number == (int)trace->n_tracks)
		*append(trace->tracks, trace->n_tracks) = (struct track){ .process = process,
									  .thread = thread };
	return number;
}

static int track_of(struct reader *reader, json_t *event)
{
	json_int_t process, thread;

	if (json_unpack(event, "{s:I,s:I}", "pid", &process, "tid", &thread))
		return refuse(reader, "an event needs whole numbers as \"pid\" and \"tid\"");
	return track_number(reader, process, thread);
}

static int64_t time_of(const struct reader *reader, const json_t *event, const char *key)
{
	const json_t *value = json_object_get(event, key);
	double microseconds = json_is_number(value) ? json_number_value(value) : -1;

	if (microseconds < 0 || microseconds > MAX_MICROSECONDS)
		return refuse(reader, "\"ts\" and \"dur\" must be microseconds, from 0 to 1e15");
	return llround(microseconds * 1e3);
}

static int point_of(struct reader *reader, json_t *event, struct point *point)
{
	int track = track_of(reader, event);

	if (track < 0)
		return -1;
	*point = (struct point){ time_of(reader, event, "ts"), (uint16_t)track };
	return point->time < 0 ? -1 : 0;
}

static const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

/* A process's name is kept as that of its thread 0. */
static int take_name(struct reader *reader, json_t *event)
{
	const char *what = text_of(event, "name");
	struct track *track;
	int number;

	if (strcmp(what, "thread_name") != 0 && strcmp(what, "process_name") != 0)
		return 0;
	number = track_of(reader, event);
	if (number < 0)
		return -1;
	track = &reader->trace->tracks[number];
	free(track->name);
	track->name = format_text("%.256s", text_of(json_object_get(event, "args"), "name"));
	return 0;
}

static void count_launch(struct name *kernel, const json_t *args, int64_t duration)
{
	const json_t *device_ns = json_object_get(args, "device_ns");
	double ns = json_is_integer(device_ns) ? json_number_value(device_ns) : (double)duration;

	kernel->launches++;
	kernel->host_timed += !json_is_integer(device_ns);
	kernel->total += ns;
	kernel->longest = fmax(kernel->longest, ns);
}

/* Its number from 1, or 0.  Notes over the limit are left out, since they only add to a span. */
static uint16_t take_note(struct reader *reader, const json_t *args, int64_t duration)
{
	const char *text = text_of(args, "note");
	struct trace *trace = reader->trace;
	size_t number;

	if (!*text ||
	    (trace->n_notes == UINT16_MAX && !json_object_get(reader->note_numbers, text)))
		return 0;
	number = number_of(reader, reader->note_numbers, text);
	if (number == trace->n_notes)
		*append(trace->notes,
			trace->n_notes) = (struct name){ .text = format_text("%s", text) };
	count_launch(&trace->notes[number], args, duration);
	return (uint16_t)(number + 1);
}

static int count_host_span(struct reader *reader, const char *text, int64_t duration)
{
	const int number = number_of(reader, reader->host_numbers, text);
	struct trace *trace = reader->trace;

	if (number < 0)
		return -1;
	if (number == (int)trace->n_host_names)
		*append(trace->host_names,
			trace->n_host_names) = (struct name){ .text = format_text("%.256s", text) };
	count_launch(&trace->host_names[number], NULL, duration);
	return 0;
}

static int take_span(struct reader *reader, json_t *event)
{
	const char *text = text_of(event, "name");
	struct trace *trace = reader->trace;
	uint8_t category = 0;
	struct point start;
	int64_t duration;
	int name;

	while (category < N_CATEGORIES &&
	       strcmp(text_of(event, "cat"), categories[category].name) != 0)
		category++;
	if (category == N_CATEGORIES)
		return 0;
	if (point_of(reader, event, &start) < 0)
		return -1;
	duration = time_of(reader, event, "dur");
	if (duration < 0)
		return -1;
	name = number_of(reader, reader->name_numbers, text);
	if (name < 0)
		return -1;
	if (name == (int)trace->n_names)
		*append(trace->names,
			trace->n_names) = (struct name){ .text = format_text("%.256s", text) };
	if (category == CATEGORY_KERNEL)
		count_launch(&trace->names[name], json_object_get(event, "args"), duration);
	if (category == CATEGORY_HOST && count_host_span(reader, text, duration) < 0)
		return -1;
	*append(trace->spans, trace->n_spans) = (struct span){
		start.time,  start.time + duration,
		start.track, (uint16_t)name,
		category,    take_note(reader, json_object_get(event, "args"), duration),
	};
	return 0;
}

/* An arrow's end is the event after its start. */
static int take_flow(struct reader *reader, json_t *event, bool starts)
{
	json_int_t id = json_integer_value(json_object_get(event, "id"));
	struct trace *trace = reader->trace;
	struct point point;

	if (point_of(reader, event, &point) < 0)
		return -1;
	if (starts) {
		reader->signal = point;
		reader->signal_id = id;
	} else if (id && id == reader->signal_id) {
		*append(trace->arrows, trace->n_arrows) = (struct arrow){ reader->signal, point };
	}
	return 0;
}

static int take_event(struct reader *reader, const char *text, size_t length)
{
	json_error_t error;
	json_t *event = json_loadb(text, length, 0, &error);
	const char *phase = text_of(event, "ph");
	int r = 0;

	if (!event)
		r = refuse(reader, error.text);
	else if (!*phase)
		r = refuse(reader, "an event has no \"ph\"");
	else if (!strcmp(phase, "M"))
		r = take_name(reader, event);
	else if (!strcmp(phase, "X"))
		r = take_span(reader, event);
	else if (!strcmp(phase, "s") || !strcmp(phase, "f"))
		r = take_flow(reader, event, *phase == 's');
	json_decref(event);
	return r;
}

static int next_byte(struct reader *reader)
{
	int byte;

	if (reader->size++ > TRACE_MAX_MIB * MiB)
		return EOF;
	byte = getc_unlocked(reader->file);
	reader->line += byte == '\n';
	return byte;
}

static int next_token(struct reader *reader)
{
	int byte;

	do
		byte = next_byte(reader);
	while (byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t');
	return byte;
}

/* After its opening brace.  An event that the file's end cuts short is left out. */
static int read_event(struct reader *reader)
{
	bool quoted = false, escaped = false;
	char text[MAX_EVENT] = "{";
	size_t length = 1;

	for (int depth = 1; depth;) {
		int byte = next_byte(reader);

		if (byte == EOF)
			return 0;
		if (length == sizeof(text))
			return refuse(reader, "an event is over 16 KiB long");
		text[length++] = (char)byte;
		if (byte == '{' && !quoted)
			depth++;
		else if (byte == '}' && !quoted)
			depth--;
		else if (byte == '"' && !escaped)
			quoted = !quoted;
		escaped = byte == '\\' && !escaped;
	}
	return take_event(reader, text, length);
}

static int refuse_size(const struct reader *reader)
{
	return complain("%s: over the limit of %d MiB; head -c %dM makes a trace of its start",
			reader->path, TRACE_MAX_MIB, TRACE_MAX_MIB);
}

static int read_events(struct reader *reader)
{
	int first = next_token(reader), token = first == '[' ? next_token(reader) : first;

	if (first != '[' && first != EOF)
		return refuse(reader, "it does not begin with '['");
	while (token != ']' && token != EOF) {
		if (token != '{')
			return refuse(reader, "expected an event, which begins with '{'");
		if (read_event(reader) < 0)
			return -1;
		token = next_token(reader);
		if (token == ',')
			token = next_token(reader);
	}
	if (ferror(reader->file))
		return complain("%s: %m", reader->path);
	if (token == EOF && !feof(reader->file))
		return refuse_size(reader);
	if (first == EOF)
		return refuse(reader, "it is empty");
	if (token == EOF)
		print_note("weir: %s is cut short; reading what is there", reader->path);
	return 0;
}

static int finish(struct reader *reader)
{
	struct trace *trace = reader->trace;

	if (!trace->n_spans)
		return complain("%s: the trace holds no work of weir's", reader->path);
	trace_sort(trace);
	trace->start = trace->spans[0].start;
	trace->end = trace->start + 1;
	for (size_t i = 0; i < trace->n_spans; i++) {
		if (trace->spans[i].end > trace->end)
			trace->end = trace->spans[i].end;
	}
	for (size_t i = 0; i < trace->n_tracks; i++) {
		int process = track_number(reader, trace->tracks[i].process, 0);
		struct track *track = &trace->tracks[i];

		if (process < 0)
			return -1;
		track->device = format_text("%s", trace->tracks[process].name ?: "?");
		if (!track->name)
			track->name = format_text("?");
	}
	return 0;
}

int trace_read(const char *path, struct trace *trace)
{
	struct reader reader = { .path = path, .line = 1, .trace = trace };
	struct stat status;
	int r;

	*trace = (struct trace){ 0 };
	reader.file = fopen(path, "re");
	if (!reader.file)
		return complain("%s: %m", path);
	reader.track_numbers = json_object();
	reader.name_numbers = json_object();
	reader.note_numbers = json_object();
	reader.host_numbers = json_object();
	if (fstat(fileno(reader.file), &status) == 0 &&
	    (uint64_t)status.st_size > TRACE_MAX_MIB * MiB)
		r = refuse_size(&reader);
	else
		r = read_events(&reader);
	if (r == 0)
		r = finish(&reader);
	json_decref(reader.host_numbers);
	json_decref(reader.note_numbers);
	json_decref(reader.name_numbers);
	json_decref(reader.track_numbers);
	fclose(reader.file);
	return r;
}

void trace_fini(struct trace *trace)
{
	for (size_t i = 0; i < trace->n_tracks; i++) {
		free(trace->tracks[i].device);
		free(trace->tracks[i].name);
	}
	for (size_t i = 0; i < trace->n_names; i++)
		free(trace->names[i].text);
	for (size_t i = 0; i < trace->n_notes; i++)
		free(trace->notes[i].text);
	for (size_t i = 0; i < trace->n_host_names; i++)
		free(trace->host_names[i].text);
	free(trace->host_names);
	free(trace->notes);
	free(trace->tracks);
	free(trace->names);
	free(trace->spans);
	free(trace->arrows);
}
