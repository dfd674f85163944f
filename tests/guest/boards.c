// SPDX-License-Identifier: MIT
/* What needs the board layer as well as the guest: render nodes, and the GPU's use of dma-bufs. */
#include <grp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/guest/kernel.h"
#include "tests/layer/board.h"

/* The guest loads vgem first, and has virtio-gpu alone on bus 1. */
#define VGEM "/dev/dri/renderD128"
#define VIRTIO "/dev/dri/renderD129"
#define NOBODY 65534

struct nodes {
	size_t count;
	struct weir_node_info info[2];
	char problem[2][1024];
};

static int note_node(void *user, const struct weir_node_info *info, const char *problem)
{
	struct nodes *nodes = user;

	ck_assert_uint_lt(nodes->count, 2);
	nodes->info[nodes->count] = *info;
	snprintf(nodes->problem[nodes->count++], sizeof(nodes->problem[0]), "%s", problem ?: "");
	return 0;
}

static struct nodes list_nodes(void)
{
	struct nodes nodes = { 0 };

	assert_error(weir_node_list(NULL, NULL), -EINVAL, "NULL");
	assert_ok(weir_node_list(note_node, &nodes));
	/* A node's problem is no failure of the call. */
	assert_contains(weir_last_error(), "NULL");
	ck_assert_uint_eq(nodes.count, 2);
	ck_assert_str_eq(nodes.info[0].path, VGEM);
	ck_assert_str_eq(nodes.info[1].path, VIRTIO);
	return nodes;
}

static const struct {
	const char *board;
	const char *devices[2];
} matches[] = {
	{ "pi,render-minor=128", { "vulkan:0", "" } },
	{ "pi,render-minor=129,broken-gpu=1", { "", "vulkan:1" } },
	{ "intel,pci-bus=1", { "", "vulkan:0" } },
	{ "intel,pci-id=0x1af41050", { "", "vulkan:0" } },
	/* Another card of the same kind. */
	{ "intel,pci-id=0x1af41050,pci-bus=2", { "", "" } },
	{ "intel,pci-id=0x1af41050,render-minor=130", { "", "" } },
};

START_TEST(node_is_matched_to_its_device)
{
	struct nodes nodes;

	board_select(matches[_i].board);
	nodes = list_nodes();
	for (size_t i = 0; i < nodes.count; i++) {
		ck_assert_str_eq(nodes.info[i].device, matches[_i].devices[i]);
		ck_assert(!nodes.problem[i][0] != !nodes.info[i].device[0]);
	}
}
END_TEST

START_TEST(path_opens_as_a_device)
{
	const char *paths[] = { VIRTIO, test_path("link"), drm_path("virtio_gpu", "card") };
	struct weir_device *device;

	board_select("pi,render-minor=129");
	assert_sys(symlink(VIRTIO, paths[1]));
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		assert_ok(weir_device_open(paths[i], &device));
		ck_assert_str_eq(weir_device_name(device), "vulkan:0");
		weir_device_unref(device);
	}
	assert_error(weir_device_open(VGEM, &device), -ENOENT, "kernel driver, vgem");
	assert_error(weir_device_open("/dev/dri/renderD130", &device), -ENOENT, "renderD130");
	board_select("pi");
	assert_error(weir_device_open(VIRTIO, &device), -ENOENT, "install mesa-vulkan-drivers");
}
END_TEST

START_TEST(closed_node_names_its_group)
{
	const struct group *video = getgrnam("video");
	struct weir_device *device;
	struct nodes nodes;
	int status;

	ck_assert_ptr_nonnull(video);
	assert_sys(chown(VIRTIO, 0, video->gr_gid));
	assert_sys(chmod(VIRTIO, 0660));
	assert_sys(seteuid(NOBODY));
	nodes = list_nodes();
	status = weir_device_open(VIRTIO, &device);
	assert_sys(seteuid(0));

	assert_error(status, -EACCES, "usermod -aG video");
	assert_contains(nodes.problem[1], "usermod -aG video");
	ck_assert_str_eq(nodes.info[1].group, "video");
	ck_assert_uint_eq(nodes.info[1].mode, 0660);
	/* Joining the group root is no advice to give. */
	assert_contains(nodes.problem[0], "udev");
}
END_TEST

START_TEST(info_lists_the_nodes)
{
	char command[1024], *said;

	snprintf(command, sizeof(command), "WEIR_BOARD=pi,render-minor=129 '%s' info >'%s'",
		 test_build_path("tools/weir/weir"), test_path("said"));
	assert_ok(system(command)); /* NOLINT(cert-env33-c) */
	said = test_read_file(test_path("said"), NULL);
	assert_contains(said, VGEM "\n"
				   "  kernel_driver          vgem\n"
				   "  bus                    platform vgem\n"
				   "  mode                   0600\n"
				   "  group                  root\n"
				   "  owner                  0\n"
				   "  problem                no Vulkan driver");
	assert_contains(said, VIRTIO "\n"
				     "  kernel_driver          virtio_gpu\n"
				     "  bus                    pci 0000:01:00.0 (1af4:1050)\n");
	assert_contains(said, "  device                 vulkan:0\n");
	free(said);
}
END_TEST

/* The second board has several queue families, and stages through its transfer queue. */
START_TEST(each_use_takes_over_and_hands_back)
{
	struct dma_buf buf = dma_buf_new(FROM_HEAP, MiB);
	struct weir_buffer *buffers[400], *plain;
	struct board_counters before;
	struct weir_device *device;
	struct weir_stream *stream;
	uint8_t *seen = malloc(MiB);

	board_select(_i ? "jetson" : "pi");
	device = test_device_open();
	stream = weir_stream_current(device);
	assert_ok(weir_buffer_create(device, 64, 0, &plain));
	assert_ok(weir_buffer_import(device, buf.fd, 0, MiB, &buffers[0]));
	for (size_t i = 1; i < ARRAY_SIZE(buffers); i++)
		assert_ok(weir_buffer_import(device, buf.fd, i * 64, 64, &buffers[i]));

	before = board_count();
	assert_ok(weir_stream_fill(stream, plain, 0, 9, 64));
	assert_ok(weir_stream_sync(stream));
	ck_assert_uint_eq(board_count().acquires, before.acquires);

	for (size_t i = 0; i < ARRAY_SIZE(buffers); i++)
		assert_ok(weir_stream_copy(stream, buffers[i], 0, plain, 0, 64));
	assert_ok(weir_stream_sync(stream));
	ck_assert_uint_eq(board_count().acquires - before.acquires, ARRAY_SIZE(buffers));
	ck_assert_uint_eq(board_count().releases, board_count().acquires);
	assert_filled(buf.bytes, 9, ARRAY_SIZE(buffers) * 64);

	before = board_count();
	assert_ok(weir_buffer_read(buffers[0], 0, seen, MiB));
	assert_bytes(seen, buf.bytes, MiB);
	ck_assert_uint_gt(board_count().acquires, before.acquires);
	ck_assert_uint_eq(board_count().releases, board_count().acquires);

	for (size_t i = 0; i < ARRAY_SIZE(buffers); i++)
		weir_buffer_unref(buffers[i]);
	weir_buffer_unref(plain);
	weir_device_unref(device);
	dma_buf_free(&buf);
	free(seen);
}
END_TEST

#define TRACING "/sys/kernel/debug/tracing/"

static void write_text(const char *path, const char *text)
{
	FILE *file = fopen(path, "we");

	ck_assert_msg(file && fputs(text, file) >= 0 && fclose(file) == 0, "%s: %m", path);
}

/*
 * The guest's memory is coherent, so no frame can be stale here.  Instead this counts how often
 * the kernel makes a new attachment to a frame and maps it, which on a board cleans the cache.
 */
static void start_counting_cleans(void)
{
	write_text(TRACING "kprobe_events", "p:attach vb2_vmalloc_dmabuf_ops_attach\n"
					    "p:map vb2_vmalloc_dmabuf_ops_map\n");
	write_text(TRACING "events/kprobes/enable", "1");
}

static unsigned long count_cleans(void)
{
	char *profile = test_read_file(TRACING "kprobe_profile", NULL);
	const char *attach = strstr(profile, " attach "), *map = strstr(profile, " map ");
	unsigned long count;

	ck_assert(attach && map);
	count = min_u64(strtoul(attach + strlen(" attach "), NULL, 10),
			strtoul(map + strlen(" map "), NULL, 10));
	free(profile);
	return count;
}

static void stop_counting_cleans(void)
{
	write_text(TRACING "events/kprobes/enable", "0");
}

/* Like a USB camera, vivid fills buffers of videobuf2-vmalloc with the CPU. */
START_TEST(each_use_of_a_cpu_filled_frame_cleans_the_cache)
{
	struct dma_buf frame = dma_buf_of_camera();
	struct weir_buffer *imported, *copy;
	struct weir_device *device;
	struct weir_stream *stream;
	struct weir_graph *graph;
	unsigned long before;
	size_t fds;

	board_select("pi,render-minor=128");
	device = test_device_open();
	assert_ok(weir_buffer_create(device, 4096, 0, &copy));
	fds = test_count_fds();
	assert_ok(weir_buffer_import(device, frame.fd, 0, 4096, &imported));
	start_counting_cleans();
	for (int i = 0; i < 3; i++) {
		before = count_cleans();
		assert_ok(weir_buffer_copy(copy, 0, imported, 0, 4096));
		ck_assert_uint_eq(count_cleans(), before + 1);
	}

	/* Later replays use the commands that the first one recorded. */
	assert_ok(weir_stream_create(device, 0, &stream));
	assert_ok(weir_stream_capture_begin(stream));
	for (int i = 0; i < 100; i++)
		assert_ok(weir_stream_copy(stream, copy, 0, i ? copy : imported, 2048, 2048));
	assert_ok(weir_stream_capture_end(stream, &graph));
	for (int i = 0; i < 5; i++) {
		before = count_cleans();
		assert_ok(weir_stream_replay(stream, graph));
		assert_ok(weir_stream_sync(stream));
		ck_assert_uint_eq(count_cleans(), before + 1);
	}
	weir_graph_unref(graph);
	weir_stream_unref(stream);
	stop_counting_cleans();

	weir_buffer_unref(imported);
	ck_assert_uint_eq(test_count_fds(), fds);
	weir_buffer_unref(copy);
	weir_device_unref(device);
	dma_buf_free(&frame);
}
END_TEST

START_TEST(a_frame_that_cannot_be_cleaned_is_warned_of)
{
	struct dma_buf frame = dma_buf_of_camera(), other = dma_buf_new(FROM_HEAP, MiB);
	struct weir_buffer *buffer;
	struct weir_device *device;

	/* This board names no render node. */
	board_select("pi");
	device = test_device_open();
	test_log_capture();
	for (int i = 0; i < 3; i++) {
		assert_ok(weir_buffer_import(device, i ? frame.fd : other.fd, 0, 4096, &buffer));
		weir_buffer_unref(buffer);
		ck_assert_uint_eq(test_log_count(WEIR_LOG_WARN, "stale pixels"), i > 0);
	}
	weir_device_unref(device);
	dma_buf_free(&other);
	dma_buf_free(&frame);
}
END_TEST

/* The layer refuses an import without spare bytes, as V3DV does. */
START_TEST(a_pi_imports_a_dma_buf_to_its_last_byte)
{
	struct dma_buf buf = dma_buf_new(FROM_HEAP, 64 * KiB);
	struct weir_buffer *frame;
	struct weir_device *device;
	struct weir_stream *stream;

	board_select("pi");
	device = test_device_open();
	stream = weir_stream_current(device);
	assert_ok(weir_buffer_import(device, buf.fd, 0, WEIR_WHOLE, &frame));
	ck_assert_uint_eq(weir_buffer_size(frame), buf.size);
	assert_ok(weir_stream_fill(stream, frame, 0, 7, buf.size));
	assert_ok(weir_stream_sync(stream));
	assert_filled(buf.bytes, 7, buf.size);

	weir_buffer_unref(frame);
	weir_device_unref(device);
	dma_buf_free(&buf);
}
END_TEST

/* The small buffer leaves an empty block behind. */
START_TEST(a_shareable_buffer_gets_the_memory_that_is_unused)
{
	struct weir_buffer *small, *large, *shareable;
	struct weir_device *device;

	board_select("pi,heap-size=0x800000");
	device = test_device_open();
	assert_ok(weir_buffer_create(device, 64, 0, &small));
	assert_ok(weir_buffer_create(device, 6 * MiB, 0, &large));
	weir_buffer_unref(small);
	assert_ok(weir_buffer_create(device, 2 * MiB, WEIR_BUFFER_SHAREABLE, &shareable));

	weir_buffer_unref(shareable);
	weir_buffer_unref(large);
	weir_device_unref(device);
}
END_TEST

int main(void)
{
	Suite *suite = suite_create("boards");
	TCase *tcase = test_case(suite, "nodes", NULL);

	/* Loading the driver under emulation takes seconds. */
	setenv("CK_FORK", "no", 1);
	tcase_add_loop_test(tcase, node_is_matched_to_its_device, 0, ARRAY_SIZE(matches));
	tcase_add_test(tcase, path_opens_as_a_device);
	tcase_add_test(tcase, closed_node_names_its_group);
	tcase_add_test(tcase, info_lists_the_nodes);
	tcase_add_loop_test(test_case(suite, "ownership", NULL), each_use_takes_over_and_hands_back,
			    0, 2);
	tcase = test_case(suite, "camera", NULL);
	tcase_add_test(tcase, each_use_of_a_cpu_filled_frame_cleans_the_cache);
	tcase_add_test(tcase, a_frame_that_cannot_be_cleaned_is_warned_of);
	tcase = test_case(suite, "memory", NULL);
	tcase_add_test(tcase, a_pi_imports_a_dma_buf_to_its_last_byte);
	tcase_add_test(tcase, a_shareable_buffer_gets_the_memory_that_is_unused);
	return test_main(suite);
}
