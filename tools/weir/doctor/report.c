// SPDX-License-Identifier: MIT
/* Collects the checks' findings, and shows them with the device's limits and benchmarks. */
#include "tools/weir/doctor/report.h"

static const char *const verdict_names[N_VERDICTS] = {
	[VERDICT_SKIPPED] = "skipped",
	[VERDICT_OK] = "ok",
	[VERDICT_WARNING] = "warning",
	[VERDICT_FAILURE] = "failure",
};

void found(struct exam *exam, enum verdict verdict, const char *format, ...)
{
	struct finding *finding;
	va_list args;

	/* Once full, the last place goes to the worst. */
	if (exam->n_findings < MAX_FINDINGS)
		exam->n_findings++;
	else if (verdict < exam->findings[MAX_FINDINGS - 1].verdict)
		return;
	finding = &exam->findings[exam->n_findings - 1];
	*finding = (struct finding){ .verdict = verdict };
	va_start(args, format);
	vsnprintf(finding->detail, sizeof(finding->detail), format, args);
	va_end(args);
}

void advise(struct exam *exam, const char *format, ...)
{
	struct finding *finding = &exam->findings[exam->n_findings - 1];
	va_list args;

	va_start(args, format);
	vsnprintf(finding->advice, sizeof(finding->advice), format, args);
	va_end(args);
}

void report_begin(struct report *report, bool json)
{
	*report = (struct report){ .start_ms = now_ms() };
	if (json)
		report->json = json_pack("{sss[]}", "status", "", "checks");
}

static void add_finding(struct report *report, const struct finding *finding, const char *name)
{
	const char *verdict = verdict_names[finding->verdict];
	json_t *entry;

	report->counts[finding->verdict]++;
	if (!report->json) {
		print_line("%-9s%-14s%s%s%s", verdict, name, finding->detail,
			   *finding->advice ? " -> " : "", finding->advice);
		return;
	}
	entry = json_pack("{ssssso}", "name", name, "status", verdict, "detail",
			  json_text(finding->detail));
	if (*finding->advice)
		json_object_set_new(entry, "advice", json_text(finding->advice));
	json_array_append_new(json_object_get(report->json, "checks"), entry);
}

bool report_findings(struct report *report, struct exam *exam, const char *name)
{
	const unsigned int failures = report->counts[VERDICT_FAILURE];

	for (size_t i = 0; i < exam->n_findings; i++)
		add_finding(report, &exam->findings[i], name);
	exam->n_findings = 0;
	/* The next check may take the machine down. */
	fflush(stdout);
	return report->counts[VERDICT_FAILURE] > failures;
}

static enum verdict worst_verdict(const struct report *report)
{
	if (report->counts[VERDICT_FAILURE])
		return VERDICT_FAILURE;
	return report->counts[VERDICT_WARNING] ? VERDICT_WARNING : VERDICT_OK;
}

/* JSON's null if the device never opened. */
static json_t *describe_examined(const struct exam *exam)
{
	const char *reasons[N_FALLBACKS];
	json_t *device;

	if (!exam->info.size)
		return json_null();
	for (size_t i = 0; i < N_FALLBACKS; i++)
		reasons[i] = *exam->fallbacks[i] ? exam->fallbacks[i] : NULL;
	device = describe_device(&exam->info);
	describe_fallbacks(device, reasons);
	return device;
}

static void add_full(const struct report *report, const struct exam *exam)
{
	json_t *rows = json_array();

	for (size_t i = 0; i < exam->n_benchmarks; i++)
		json_array_append_new(rows, benchmark_result_to_json(&exam->benchmarks[i]));
	json_object_set_new(report->json, "device", describe_examined(exam));
	json_object_set_new(report->json, "benchmarks", rows);
	json_object_set_new(report->json, "seconds",
			    json_real((now_ms() - report->start_ms) / 1e3));
}

static void print_full(const struct report *report, const struct exam *exam)
{
	const unsigned int *counts = report->counts;
	json_t *device = describe_examined(exam);

	if (!json_is_null(device)) {
		putchar('\n');
		print_description(device);
	}
	json_decref(device);
	if (exam->n_benchmarks) {
		putchar('\n');
		benchmark_print_heading();
	}
	for (size_t i = 0; i < exam->n_benchmarks; i++)
		benchmark_print_result(&exam->benchmarks[i]);
	putchar('\n');
	print_line("%u failed, %u warned, %u skipped and %u ok, in %s", counts[VERDICT_FAILURE],
		   counts[VERDICT_WARNING], counts[VERDICT_SKIPPED], counts[VERDICT_OK],
		   format_ms(now_ms() - report->start_ms).text);
}

int report_end(struct report *report, const struct exam *exam)
{
	const enum verdict worst = worst_verdict(report);

	if (report->json) {
		json_object_set_new(report->json, "status", json_string(verdict_names[worst]));
		if (exam->full)
			add_full(report, exam);
		print_json(report->json);
	} else if (exam->full) {
		print_full(report, exam);
	}
	return worst == VERDICT_FAILURE ? -1 : 0;
}
