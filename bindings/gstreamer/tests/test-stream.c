// SPDX-License-Identifier: MIT
/*
 * Frames, events and queries in time.  A daemon that is stopped by a signal is a device that takes
 * as long as a test wants.
 */
#include <gst/app/app.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rig.h"

#define CAPS "video/x-raw,format=RGB,width=16,height=16,framerate=25/1"
#define PERIOD (GST_SECOND / 25)
/* Long enough for what must not happen to show, on most runs. */
#define A_WHILE_US 100000
#define SILENCE_TIMEOUT (10 * GST_SECOND) /* of a link to a daemon */

static GPid daemon_pid;

static void in_daemon(void *unused G_GNUC_UNUSED)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* The daemon has a child for each client. */
static void signal_daemon(int number)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/children", daemon_pid,
						daemon_pid);
	g_autofree char *children = NULL;
	char *rest;

	g_assert_true(g_file_get_contents(path, &children, NULL, NULL));
	kill(daemon_pid, number);
	for (long child = strtol(children, &rest, 10); child > 0; child = strtol(rest, &rest, 10))
		kill(child, number);
	if (number == SIGSTOP)
		g_usleep(A_WHILE_US);
}

static void end_daemon(void *unused G_GNUC_UNUSED)
{
	signal_daemon(SIGKILL);
	waitpid(daemon_pid, NULL, 0);
}

/* Returns the property that names its device. */
static const char *start_daemon(void)
{
	g_autofree char *address = g_strconcat("unix:", test_folder(), "/socket", NULL);
	char *argv[] = { DAEMON, "--listen", address, NULL }, said[256] = "";
	char *property = g_strconcat("device=", address, NULL);
	int log;

	g_assert_true(g_spawn_async_with_pipes(NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD,
					       in_daemon, NULL, &daemon_pid, NULL, NULL, &log,
					       NULL));
	g_test_queue_destroy(end_daemon, NULL);
	g_test_queue_free(property);
	while (!strstr(said, "listening on"))
		g_assert_cmpint(read(log, said, sizeof(said) - 1), >, 0);
	return property;
}

static GstHarness *start(const char *properties)
{
	GstHarness *harness = harness_new(test_copying_plan("u8", "1,1,3"), properties);

	gst_harness_set_src_caps_str(harness, CAPS);
	return harness;
}

/* Its level, its offset and its times all follow from @number. */
static GstBuffer *numbered_frame(const char *caps, int number)
{
	GstBuffer *buffer = flat_frame(caps, number);

	GST_BUFFER_PTS(buffer) = number * PERIOD;
	GST_BUFFER_DTS(buffer) = number * PERIOD + 1;
	GST_BUFFER_DURATION(buffer) = PERIOD;
	GST_BUFFER_OFFSET(buffer) = number;
	return buffer;
}

static void push(GstHarness *harness, int number)
{
	g_assert_cmpint(gst_harness_push(harness, numbered_frame(CAPS, number)), ==, GST_FLOW_OK);
}

/* Takes @buffer. */
static void assert_frame(GstBuffer *buffer, int number)
{
	g_autofree float *rgb = NULL;
	uint8_t level;
	size_t count;

	g_assert_nonnull(buffer);
	rgb = values_of(tensor_of(results_of(buffer), 0), &count);
	g_assert_cmpfloat(rgb[0], ==, number);
	gst_buffer_extract(buffer, 0, &level, 1);
	g_assert_cmpint(level, ==, number);
	g_assert_cmpuint(GST_BUFFER_PTS(buffer), ==, number * PERIOD);
	g_assert_cmpuint(GST_BUFFER_DTS(buffer), ==, number * PERIOD + 1);
	g_assert_cmpuint(GST_BUFFER_DURATION(buffer), ==, PERIOD);
	g_assert_cmpuint(GST_BUFFER_OFFSET(buffer), ==, number);
	gst_buffer_unref(buffer);
}

/* A harness whose daemon has done one frame, then stopped, and has frames 1 and 2 in flight. */
static GstHarness *start_stalled(void)
{
	GstHarness *harness = start(start_daemon());

	/* Each of the two buffers for copies is made by a call that waits for the daemon. */
	for (int i = 0; i < 2; i++) {
		push(harness, 0);
		assert_frame(gst_harness_pull(harness), 0);
	}
	signal_daemon(SIGSTOP);
	push(harness, 1);
	push(harness, 2);
	return harness;
}

struct pusher {
	GstHarness *harness;
	GstMiniObject *item; /* a buffer or an event */
	GThread *thread;
	int returned, result;
};

static void *run_pusher(void *data)
{
	struct pusher *pusher = data;

	if (GST_IS_BUFFER(pusher->item))
		pusher->result = gst_harness_push(pusher->harness, GST_BUFFER(pusher->item));
	else
		pusher->result = gst_harness_push_event(pusher->harness, GST_EVENT(pusher->item));
	g_atomic_int_set(&pusher->returned, true);
	return NULL;
}

/* Pushes @item on a thread, and checks that this waits. */
static void push_blocked(struct pusher *pusher, GstHarness *harness, void *item)
{
	*pusher = (struct pusher){ .harness = harness, .item = item };
	pusher->thread = g_thread_new("pusher", run_pusher, pusher);
	g_usleep(A_WHILE_US);
	g_assert_false(g_atomic_int_get(&pusher->returned));
	g_assert_cmpuint(gst_harness_buffers_in_queue(harness), ==, 0);
}

static int join(struct pusher *pusher)
{
	g_thread_join(pusher->thread);
	return pusher->result;
}

static void order_and_timestamps(void)
{
	GstHarness *harness = start("");

	for (int i = 0; i < 200; i++)
		push(harness, i);
	for (int i = 0; i < 200; i++)
		assert_frame(gst_harness_pull(harness), i);
	gst_harness_teardown(harness);
}

static void a_frame_needs_no_successor(void)
{
	GstHarness *harness = start("");
	GstBuffer *frame = numbered_frame(CAPS, 7), *out;
	const GstMemory *memory = gst_buffer_peek_memory(frame, 0);

	/* Held here too, so that the element cannot write to it. */
	gst_harness_push(harness, gst_buffer_ref(frame));
	out = gst_harness_pull(harness);
	g_assert_true(gst_buffer_peek_memory(out, 0) == memory);
	assert_frame(out, 7);
	g_assert_null(gst_buffer_get_custom_meta(frame, "GstWeirMeta"));
	gst_buffer_unref(frame);
	gst_harness_teardown(harness);
}

static void two_frames_in_flight(void)
{
	GstHarness *harness = start_stalled();
	struct pusher third;

	push_blocked(&third, harness, numbered_frame(CAPS, 3));
	signal_daemon(SIGCONT);
	g_assert_cmpint(join(&third), ==, GST_FLOW_OK);
	for (int i = 1; i <= 3; i++)
		assert_frame(gst_harness_pull(harness), i);
	gst_harness_teardown(harness);
}

static GstPadProbeReturn count_frames_before(GstPad *pad G_GNUC_UNUSED,
					     GstPadProbeInfo *info G_GNUC_UNUSED, void *harness)
{
	g_assert_cmpuint(gst_harness_buffers_in_queue(harness), ==, 2);
	return GST_PAD_PROBE_REMOVE;
}

static void assert_follows_frames(GstHarness *harness, GstEvent *event)
{
	GstEventType type = GST_EVENT_TYPE(event);
	struct pusher pusher;

	while ((pusher.item = GST_MINI_OBJECT(gst_harness_try_pull_event(harness))))
		gst_mini_object_unref(pusher.item);
	gst_pad_add_probe(harness->sinkpad, GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
			  count_frames_before, harness, NULL);
	push_blocked(&pusher, harness, event);
	signal_daemon(SIGCONT);
	g_assert_true(join(&pusher));
	event = gst_harness_pull_event(harness);
	g_assert_cmpint(GST_EVENT_TYPE(event), ==, type);
	gst_event_unref(event);
	assert_frame(gst_harness_pull(harness), 1);
	assert_frame(gst_harness_pull(harness), 2);
}

static void end_of_stream(void)
{
	GstHarness *harness = start_stalled();

	assert_follows_frames(harness, gst_event_new_eos());
	flush(harness);
	push(harness, 3);
	assert_frame(gst_harness_pull(harness), 3);
	gst_harness_teardown(harness);
}

static void changed_caps(void)
{
	const char *other = "video/x-raw,format=GRAY8,width=50,height=37,framerate=25/1";
	g_autoptr(GstCaps) caps = gst_caps_from_string(other);
	GstHarness *harness = start_stalled();
	g_autoptr(GstCaps) passed_on = NULL;

	assert_follows_frames(harness, gst_event_new_caps(caps));
	passed_on = gst_pad_get_current_caps(harness->sinkpad);
	g_assert_true(gst_caps_is_equal(passed_on, caps));
	for (int i = 3; i < 6; i++)
		assert_frame(gst_harness_push_and_pull(harness, numbered_frame(other, i)), i);
	gst_harness_teardown(harness);
}

static void flushes(void)
{
	GstHarness *harness = start_stalled();
	struct pusher third;

	push_blocked(&third, harness, numbered_frame(CAPS, 3));
	gst_harness_push_event(harness, gst_event_new_flush_start());
	g_assert_cmpint(join(&third), ==, GST_FLOW_FLUSHING);
	signal_daemon(SIGCONT);

	for (int i = 10; i < 60; i++) {
		flush(harness);
		while (gst_harness_buffers_in_queue(harness))
			assert_frame(gst_harness_pull(harness), 100 + i - 1);
		push(harness, i);
		assert_frame(gst_harness_pull(harness), i);
		/* The next flush finds this one at any stage. */
		push(harness, 100 + i);
		g_usleep(i % 10 * 100);
	}
	assert_silent(harness->element, GST_MESSAGE_ERROR);
	gst_harness_teardown(harness);
}

/* A pad sends its pending events with the next frame, and takes their fate for the frame's. */
static void a_flush_during_caps_is_no_error(void)
{
	g_autoptr(GstCaps) caps = gst_caps_from_string(CAPS ",pixel-aspect-ratio=2/1");
	g_autoptr(GstEvent) event = gst_event_new_caps(caps);
	GstHarness *harness = start_stalled();
	struct pusher third;

	gst_pad_store_sticky_event(harness->srcpad, event);
	push_blocked(&third, harness, numbered_frame(CAPS, 3));
	gst_harness_push_event(harness, gst_event_new_flush_start());
	g_assert_cmpint(join(&third), ==, GST_FLOW_FLUSHING);
	gst_harness_teardown(harness);
}

static void stopping_leaves_a_hung_device(void)
{
	GstHarness *harness = start_stalled();

	g_assert_cmpint(gst_element_set_state(harness->element, GST_STATE_READY), ==,
			GST_STATE_CHANGE_SUCCESS);
	assert_silent(harness->element, GST_MESSAGE_ERROR);
	signal_daemon(SIGCONT);

	gst_harness_play(harness);
	gst_harness_push_event(harness, gst_event_new_stream_start("again"));
	gst_harness_set_src_caps_str(harness, CAPS);
	push(harness, 3);
	assert_frame(gst_harness_pull(harness), 3);
	gst_harness_teardown(harness);
}

/* The first frame waits for its buffer.  Left alone, it would until the link is lost. */
static void stopping_ends_a_blocked_call(void)
{
	GstHarness *harness = start(start_daemon());
	struct pusher first;
	GstClockTime began;

	signal_daemon(SIGSTOP);
	push_blocked(&first, harness, numbered_frame(CAPS, 0));
	began = gst_util_get_timestamp();
	gst_element_set_state(harness->element, GST_STATE_READY);
	g_assert_cmpuint(gst_util_get_timestamp() - began, <, SILENCE_TIMEOUT / 2);
	g_assert_cmpint(join(&first), ==, GST_FLOW_FLUSHING);
	assert_silent(harness->element, GST_MESSAGE_ERROR);
	gst_harness_teardown(harness);
}

static void lost_device(void)
{
	GstHarness *harness = start_stalled();

	signal_daemon(SIGKILL);
	assert_says(harness->element, GST_MESSAGE_ERROR, "unix:");
	g_assert_cmpint(gst_harness_push(harness, numbered_frame(CAPS, 3)), ==, GST_FLOW_ERROR);
	gst_harness_push_event(harness, gst_event_new_eos());
	g_assert_cmpuint(gst_harness_buffers_in_queue(harness), ==, 0);
	assert_silent(harness->element, GST_MESSAGE_ERROR);
	gst_harness_teardown(harness);
}

static void latency(void)
{
	GstHarness *harness = start(start_daemon());
	GstClockTime began, slow;

	gst_harness_set_upstream_latency(harness, GST_SECOND);
	g_assert_cmpuint(gst_harness_query_latency(harness), ==, GST_SECOND);
	push(harness, 0);
	assert_frame(gst_harness_pull(harness), 0);
	gst_message_unref(wait_for_message(harness->element, GST_MESSAGE_LATENCY));
	g_assert_cmpuint(gst_harness_query_latency(harness), >, GST_SECOND);

	began = gst_util_get_timestamp();
	for (int i = 0; i < 8; i++) {
		push(harness, i);
		assert_frame(gst_harness_pull(harness), i);
		signal_daemon(SIGSTOP);
		push(harness, i);
		g_usleep(A_WHILE_US);
		signal_daemon(SIGCONT);
		assert_frame(gst_harness_pull(harness), i);
	}
	/* Every other frame took a while. */
	slow = gst_harness_query_latency(harness) - GST_SECOND;
	g_assert_cmpuint(slow, >=, A_WHILE_US * GST_USECOND / 2);
	g_assert_cmpuint(slow, <, gst_util_get_timestamp() - began);
	gst_harness_teardown(harness);
}

static void report_lateness(GstHarness *harness, int number, int frames_late)
{
	gst_harness_push_upstream_event(harness,
					gst_event_new_qos(GST_QOS_TYPE_UNDERFLOW, 2,
							  frames_late * PERIOD, number * PERIOD));
}

static GstBuffer *frame_at(GstClockTime time)
{
	GstBuffer *buffer = flat_frame(CAPS, 0);

	GST_BUFFER_PTS(buffer) = time;
	return buffer;
}

static void quality_of_service(void)
{
	GstHarness *harness = start("");
	unsigned int events = gst_harness_upstream_events_received(harness);
	uint64_t processed, dropped;
	GstBuffer *out;

	push(harness, 0);
	assert_frame(gst_harness_pull(harness), 0);
	report_lateness(harness, 0, 2);
	g_assert_cmpuint(gst_harness_upstream_events_received(harness), ==, events + 1);
	for (int i = 1; i <= 2; i++)
		push(harness, i);
	/* This is not late yet, but would be after the device.  The latency covers that time. */
	gst_harness_push(harness, frame_at(2 * PERIOD + 1));
	gst_harness_push(harness, frame_at(2 * PERIOD + gst_harness_query_latency(harness)));
	out = gst_harness_pull(harness);
	g_assert_true(GST_BUFFER_IS_DISCONT(out));
	g_assert_cmpuint(GST_BUFFER_PTS(out), >, 2 * PERIOD + 1);
	gst_buffer_unref(out);
	for (unsigned int i = 1; i <= 3; i++) {
		g_autoptr(GstMessage) message = wait_for_message(harness->element, GST_MESSAGE_QOS);

		gst_message_parse_qos_stats(message, NULL, &processed, &dropped);
		g_assert_cmpuint(processed, ==, 1);
		g_assert_cmpuint(dropped, ==, i);
	}

	report_lateness(harness, 3, 100);
	flush(harness);
	push(harness, 4);
	assert_frame(gst_harness_pull(harness), 4);

	g_object_set(harness->element, "qos", false, NULL);
	report_lateness(harness, 4, 100);
	push(harness, 5);
	assert_frame(gst_harness_pull(harness), 5);
	gst_harness_teardown(harness);
}

static void pools_grow(void)
{
	g_autoptr(GstCaps) caps = gst_caps_from_string(CAPS);
	GstHarness *harness = start("");

	for (int downstream_has_meta = 0; downstream_has_meta < 2; downstream_has_meta++) {
		g_autoptr(GstQuery) query = gst_query_new_allocation(caps, true);
		unsigned int min;

		if (downstream_has_meta)
			gst_harness_add_propose_allocation_meta(harness, GST_VIDEO_META_API_TYPE,
								NULL);
		g_assert_true(gst_pad_peer_query(harness->srcpad, query));
		gst_query_parse_nth_allocation_pool(query, 0, NULL, NULL, &min, NULL);
		g_assert_cmpuint(min, ==, 3);
		g_assert_cmpint(
			gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL), ==,
			downstream_has_meta);
	}
	gst_harness_teardown(harness);
}

/* Real pipelines */

static void play_to_the_end(GstElement *pipeline)
{
	gst_element_set_state(pipeline, GST_STATE_PLAYING);
	gst_message_unref(wait_for_message(pipeline, GST_MESSAGE_EOS));
}

static void assert_like_gstreamer(GstSample *sample)
{
	GstBuffer *buffer = gst_sample_get_buffer(sample);
	g_autofree uint8_t *expected = NULL;
	g_autofree float *rgb = NULL;
	double difference = 0;
	GstVideoInfo info;
	size_t count;

	gst_video_info_from_caps(&info, gst_sample_get_caps(sample));
	expected = convert_with_gstreamer(&info, buffer, 32, 24);
	rgb = values_of(tensor_of(results_of(buffer), 0), &count);
	for (size_t i = 0; i < count; i++)
		difference += ABS(rgb[i] - expected[i]);
	g_assert_cmpfloat(difference / count, <, 1);
}

static void a_file_with_a_seek(void)
{
	const char *plan = test_copying_plan("u8", "24,32,3"), *clip = test_write("clip.yuv", "");
	g_autoptr(GstElement) sink = NULL;
	GstElement *pipeline;
	int number = 10;

	play_to_the_end(pipeline_new("videotestsrc num-buffers=20 pattern=ball ! "
				     "video/x-raw,format=I420,width=106,height=62,framerate=25/1 ! "
				     "filesink location=%s buffer-mode=unbuffered",
				     clip));
	pipeline = pipeline_new(
		"filesrc location=%s ! rawvideoparse width=106 height=62 ! "
		"decodebin ! weirinference model-file=%s ! appsink name=sink sync=false",
		clip, plan);
	sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
	gst_element_set_state(pipeline, GST_STATE_PAUSED);
	gst_message_unref(wait_for_message(pipeline, GST_MESSAGE_ASYNC_DONE));
	g_assert_true(gst_element_seek_simple(pipeline, GST_FORMAT_TIME,
					      GST_SEEK_FLAG_FLUSH | GST_SEEK_FLAG_ACCURATE,
					      number * PERIOD));
	gst_element_set_state(pipeline, GST_STATE_PLAYING);

	for (GstSample *sample; (sample = gst_app_sink_pull_sample(GST_APP_SINK(sink))); number++) {
		g_assert_cmpuint(GST_BUFFER_PTS(gst_sample_get_buffer(sample)), ==,
				 number * PERIOD);
		assert_like_gstreamer(sample);
		gst_sample_unref(sample);
	}
	g_assert_cmpint(number, ==, 20);
}

/* With one frame, only the element can know that it was refused. */
static void downstream_refuses(void)
{
	for (int frames = 1; frames <= 1000; frames *= 1000) {
		GstElement *pipeline = pipeline_new("videotestsrc num-buffers=%d ! " CAPS
						    " ! weirinference model-file=%s",
						    frames, test_copying_plan("u8", "1,1,3"));

		gst_element_set_state(pipeline, GST_STATE_PLAYING);
		assert_says(pipeline, GST_MESSAGE_ERROR, "data stream error");
	}
}

void add_stream_tests(void)
{
	g_test_add_func("/stream/order-and-timestamps", order_and_timestamps);
	g_test_add_func("/stream/a-frame-needs-no-successor", a_frame_needs_no_successor);
	g_test_add_func("/stream/quality-of-service", quality_of_service);
	g_test_add_func("/stream/pools-grow", pools_grow);
	g_test_add_func("/remote/two-frames-in-flight", two_frames_in_flight);
	g_test_add_func("/remote/end-of-stream", end_of_stream);
	g_test_add_func("/remote/changed-caps", changed_caps);
	g_test_add_func("/remote/flushes", flushes);
	g_test_add_func("/remote/a-flush-during-caps", a_flush_during_caps_is_no_error);
	g_test_add_func("/remote/stopping-leaves-a-hung-device", stopping_leaves_a_hung_device);
	g_test_add_func("/remote/stopping-ends-a-blocked-call", stopping_ends_a_blocked_call);
	g_test_add_func("/remote/lost-device", lost_device);
	g_test_add_func("/remote/latency", latency);
	g_test_add_func("/pipeline/a-file-with-a-seek", a_file_with_a_seek);
	g_test_add_func("/pipeline/downstream-refuses", downstream_refuses);
}
