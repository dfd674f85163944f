/* SPDX-License-Identifier: MIT */
/* The weir devices and streams behind TVM's device ids and stream handles. */
#ifndef WEIR_TVM_DEVICES_H
#define WEIR_TVM_DEVICES_H

#include <cerrno>
#include <memory>
#include <string>
#include <vector>
#include <weir.h>

namespace weir_tvm
{

using Stream = std::unique_ptr<weir_stream, decltype(&weir_stream_unref)>;

struct Device {
	int id;
	weir_device *handle;
	weir_device_info info;
};

/* Throws weir's message if @status is an error.  @context, if any, comes first. */
void check(int status, const std::string &context = {});

/* Devices stay open, since TVM's allocators keep their memory until the process ends. */
const Device &device_of(int id);

/* The device that this thread's kernels run on. */
const Device &current_device();

/* Refuses a handle that is no live stream of @device.  NULL is the thread's current stream. */
Stream stream_of(const Device &device, void *handle);

/* Tells the device's pool that a kernel on @stream uses @slices. */
void note_use(const Device &device, const std::vector<weir_slice> &slices, weir_stream *stream);

/* TVM knows of no full queue, so this waits for room. */
template <typename Call> void queue(weir_stream *stream, Call call, const std::string &context = {})
{
	int status = call();

	if (status == -EAGAIN) {
		check(weir_stream_sync(stream), context);
		status = call();
	}
	check(status, context);
}

} // namespace weir_tvm

#endif
