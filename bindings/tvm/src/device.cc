// SPDX-License-Identifier: MIT
/* TVM's device "webgpu" and its timer.  A tensor's data pointer is a weir buffer. */
#include <list>
#include <map>
#include <mutex>
#include <tvm/ffi/container/tensor.h>
#include <tvm/ffi/extra/c_env_api.h>
#include <tvm/ffi/function.h>
#include <tvm/runtime/device_api.h>
/* timer.h includes tensor.h without using it, and the wheel lacks what that includes. */
#define TVM_RUNTIME_TENSOR_H_
#include <tvm/runtime/timer.h>

#include "devices.h"
#include "pool.h"

namespace ffi = tvm::ffi;
namespace runtime = tvm::runtime;

namespace weir_tvm
{
namespace
{

using Fence = std::unique_ptr<weir_fence, decltype(&weir_fence_unref)>;

/* The tensors of an asynchronous copy, kept until it has ended. */
struct Loan {
	Fence fence;
	ffi::Tensor source, target;
};

struct State {
	std::mutex lock;
	std::map<int, Device> devices;
	std::map<std::string, int> ids;
	std::map<void *, int> streams;	   /* and their devices' ids */
	std::multimap<void *, Loan> loans; /* by stream, the oldest first */
	std::map<int, Pool *> pools;	   /* by device; TVM owns them, and never frees one */
	int next_id = 1;
};

/* Never destroyed: TVM frees tensors while the process exits. */
State &state()
{
	static State *const the_state = new State;

	return *the_state;
}

thread_local int current_id;

Device open_device(const std::string &name, const std::string &key_file)
{
	weir_device_opts opts = {};
	Device device = {};

	opts.size = sizeof(opts);
	opts.key_file = key_file.empty() ? nullptr : key_file.c_str();
	device.info.size = sizeof(device.info);
	check(weir_device_open_with(name.empty() ? nullptr : name.c_str(), &opts, &device.handle));
	check(weir_device_query(device.handle, &device.info));
	return device;
}

/* The id of @name, which is opened unless that is done and it still works. */
int find_or_open(const std::string &name, const std::string &key_file)
{
	/* Not the state's lock: a board that does not answer must not hold up the others. */
	static std::mutex opening;
	const std::lock_guard one_at_a_time(opening);
	State &s = state();
	const std::string both = name + '\0' + key_file;
	const auto known = s.ids.find(both);

	if (known != s.ids.end() && weir_device_status(s.devices.at(known->second).handle) == 0)
		return known->second;

	Device device = open_device(name, key_file);
	const std::lock_guard guard(s.lock);

	device.id = both.size() == 1 && !s.devices.count(0) ? 0 : s.next_id++;
	s.devices[device.id] = device;
	return s.ids[both] = device.id;
}

const Device *find_device(int id)
{
	State &s = state();
	const std::lock_guard guard(s.lock);
	const auto found = s.devices.find(id);

	return found == s.devices.end() ? nullptr : &found->second;
}

Pool *find_pool(int id)
{
	State &s = state();
	const std::lock_guard guard(s.lock);
	const auto found = s.pools.find(id);

	return found == s.pools.end() ? nullptr : found->second;
}

/* TVM asks once for each device and type.  NULL leaves it to its own allocator. */
void *new_allocator(DLDevice dev, int type)
{
	if (dev.device_type != kDLWebGPU || type != runtime::memory::kPooled)
		return nullptr;

	const std::lock_guard guard(state().lock);

	return static_cast<runtime::Allocator *>(state().pools[dev.device_id] = new Pool);
}

Fence record(weir_stream *stream)
{
	weir_fence *fence;

	check(weir_stream_record(stream, &fence));
	return { fence, weir_fence_unref };
}

void return_loans()
{
	State &s = state();
	std::list<Loan> ended; /* freed after the unlock, since that may run Python */
	const std::lock_guard guard(s.lock);

	for (auto at = s.loans.begin(); at != s.loans.end();) {
		if (weir_fence_wait(at->second.fence.get(), 0) == -ETIMEDOUT) {
			at = s.loans.upper_bound(at->first);
		} else {
			ended.push_back(std::move(at->second));
			at = s.loans.erase(at);
		}
	}
}

void sync(weir_stream *stream)
{
	const int status = weir_stream_sync(stream);
	const std::string why = status < 0 ? weir_last_error() : "";

	return_loans();
	if (status < 0)
		TVM_FFI_THROW(RuntimeError) << "weir: " << why;
}

Stream new_stream(const Device &device)
{
	weir_stream *stream;

	check(weir_stream_create(device.handle, 0, &stream));
	return { stream, weir_stream_unref };
}

/* One end of a copy. */
struct End {
	DLDevice device;
	void *data;
	size_t offset;

	bool on_host() const
	{
		return device.device_type == kDLCPU;
	}

	char *memory() const
	{
		return static_cast<char *>(data) + offset;
	}

	weir_buffer *buffer() const
	{
		return static_cast<weir_buffer *>(data);
	}
};

void queue_copy(weir_stream *stream, const End &from, const End &to, size_t size)
{
	queue(stream, [&] {
		if (from.on_host())
			return weir_stream_write(stream, to.buffer(), to.offset, from.memory(),
						 size);
		if (to.on_host())
			return weir_stream_read(stream, from.buffer(), from.offset, to.memory(),
						size);
		return weir_stream_copy(stream, to.buffer(), to.offset, from.buffer(), from.offset,
					size);
	});
}

/* On a stream of its own, so that the loss of one device fails no stream of the other. */
void copy_across(const End &from, const End &to, size_t size)
{
	const Device &source = device_of(from.device.device_id);
	const Device &target = device_of(to.device.device_id);

	sync(stream_of(source, nullptr).get());
	sync(stream_of(target, nullptr).get());

	const Stream stream = new_stream(target);

	queue_copy(stream.get(), from, to, size);
	sync(stream.get());
}

/* The device of @stream, which must be that of one end.  Without a stream, that of either. */
const Device &device_for(const End &from, const End &to, void *stream)
{
	for (const End *end : { &from, &to }) {
		if (!end->on_host() && end->device.device_type != kDLWebGPU)
			TVM_FFI_THROW(ValueError)
				<< "weir cannot copy a tensor that is on "
				<< runtime::DLDeviceType2Str(end->device.device_type);
	}
	if (from.on_host() && to.on_host())
		TVM_FFI_THROW(ValueError) << "neither tensor is on a weir device";

	State &s = state();
	std::unique_lock guard(s.lock);
	const auto owner = s.streams.find(stream);
	const bool of_source = owner != s.streams.end() && owner->second == from.device.device_id;

	guard.unlock();
	return device_of(
		(to.on_host() || (of_source && !from.on_host()) ? from : to).device.device_id);
}

class Api final : public runtime::DeviceAPI
{
      public:
	using DeviceAPI::AllocDataSpace;
	using DeviceAPI::CopyDataFromTo;

	void SetDevice(DLDevice dev) override
	{
		current_id = dev.device_id;
	}

	void GetAttr(DLDevice dev, runtime::DeviceAttrKind kind, ffi::Any *value) override
	{
		if (kind == runtime::kExist) {
			*value = static_cast<int>(exists(dev.device_id));
			return;
		}

		const Device &device = device_of(dev.device_id);
		const weir_device_info &info = device.info;
		weir_memory_info memory = {};

		switch (kind) {
		case runtime::kMaxThreadsPerBlock:
			*value = info.max_group_invocations;
			break;
		case runtime::kWarpSize:
			*value = info.subgroup_size;
			break;
		case runtime::kMaxSharedMemoryPerBlock:
			*value = info.max_shared_size;
			break;
		case runtime::kDeviceName:
			*value = std::string(info.model);
			break;
		case runtime::kDriverVersion:
			*value = std::string(info.driver);
			break;
		case runtime::kMaxThreadDimensions:
			*value = '[' + std::to_string(info.max_group_size[0]) + ',' +
				 std::to_string(info.max_group_size[1]) + ',' +
				 std::to_string(info.max_group_size[2]) + ']';
			break;
		case runtime::kTotalGlobalMemory:
			*value = static_cast<int64_t>(info.memory_size);
			break;
		case runtime::kAvailableGlobalMemory:
			memory.size = sizeof(memory);
			check(weir_device_memory(device.handle, &memory));
			*value = static_cast<int64_t>(memory.available);
			break;
		default:
			break;
		}
	}

	void *AllocDataSpace(DLDevice dev, size_t size, size_t, DLDataType) override
	{
		weir_buffer *buffer;

		/* A kernel may be given an empty tensor, but not an empty slice. */
		check(weir_buffer_create(device_of(dev.device_id).handle,
					 std::max<size_t>(size, 16), 0, &buffer));
		return buffer;
	}

	void FreeDataSpace(DLDevice, void *data) override
	{
		weir_buffer_unref(static_cast<weir_buffer *>(data));
	}

	TVMStreamHandle CreateStream(DLDevice dev) override
	{
		Stream stream = new_stream(device_of(dev.device_id));
		const std::lock_guard guard(state().lock);

		state().streams[stream.get()] = dev.device_id;
		return stream.release();
	}

	void FreeStream(DLDevice dev, TVMStreamHandle handle) override
	{
		if (!handle)
			return;

		const Stream stream = stream_of(device_of(dev.device_id), handle);

		if (Pool *pool = find_pool(dev.device_id))
			pool->forget(stream.get());

		const std::lock_guard guard(state().lock);

		if (state().streams.erase(handle))
			weir_stream_unref(stream.get());
		if (GetCurrentStream(dev) == handle)
			DeviceAPI::SetStream(dev, nullptr);
	}

	void SetStream(DLDevice dev, TVMStreamHandle handle) override
	{
		if (handle)
			stream_of(device_of(dev.device_id), handle);
		DeviceAPI::SetStream(dev, handle);
	}

	void StreamSync(DLDevice dev, TVMStreamHandle handle) override
	{
		sync(stream_of(device_of(dev.device_id), handle).get());
	}

	void SyncStreamFromTo(DLDevice dev, TVMStreamHandle from, TVMStreamHandle to) override
	{
		const Device &device = device_of(dev.device_id);
		const Stream later = stream_of(device, to);
		const Fence fence = record(stream_of(device, from).get());

		queue(later.get(), [&] { return weir_stream_wait(later.get(), fence.get()); });
	}

      protected:
	/*
	 * Not all of TVM's tensor-level copies sync afterwards, and their callers may free the
	 * source at once.  They give no stream, so a copy without one has ended when it returns.
	 */
	void CopyDataFromTo(const void *source, size_t source_offset, void *target,
			    size_t target_offset, size_t size, DLDevice source_device,
			    DLDevice target_device, DLDataType, TVMStreamHandle handle) override
	{
		const End from = { source_device, const_cast<void *>(source), source_offset };
		const End to = { target_device, target, target_offset };
		const Device &device = device_for(from, to, handle);
		const bool between = !from.on_host() && !to.on_host();

		if (between && from.data == to.data && from.offset == to.offset)
			return;
		if (between && !handle && from.device.device_id != to.device.device_id)
			return copy_across(from, to, size);

		const Stream stream = stream_of(device, handle);

		queue_copy(stream.get(), from, to, size);
		if (!handle)
			sync(stream.get());
	}

      private:
	static bool exists(int id)
	{
		try {
			return weir_device_status(device_of(id).handle) == 0;
		} catch (const ffi::Error &) {
			return false;
		}
	}
};

Api &api()
{
	static Api *const the_api = new Api;

	return *the_api;
}

void copy_async(ffi::Tensor source, ffi::Tensor target, int64_t number)
{
	void *handle = reinterpret_cast<void *>(number);
	DLTensor from = *source.GetDLTensorPtr(), to = *target.GetDLTensorPtr();
	const Device &device = device_for({ from.device, {}, 0 }, { to.device, {}, 0 }, handle);

	if (!handle)
		TVM_FFI_THROW(ValueError) << "an asynchronous copy needs a stream";

	const Stream stream = stream_of(device, handle);

	return_loans();
	api().CopyDataFromTo(&from, &to, handle);

	Loan loan = { record(stream.get()), std::move(source), std::move(target) };
	const std::lock_guard guard(state().lock);

	state().loans.emplace(handle, std::move(loan));
}

class Timer final : public runtime::TimerNode
{
      public:
	explicit Timer(const Device &device) : stream(stream_of(device, nullptr))
	{
		check(weir_timer_create(device.handle, WEIR_CLOCK_DEVICE, &timer));
	}

	~Timer() override
	{
		weir_timer_unref(timer);
	}

	void Start() override
	{
		queue(stream.get(), [&] { return weir_stream_timer_start(stream.get(), timer); });
	}

	void Stop() override
	{
		queue(stream.get(), [&] { return weir_stream_timer_stop(stream.get(), timer); });
	}

	int64_t SyncAndGetElapsedNanos() override
	{
		uint64_t ns;

		check(weir_timer_elapsed(timer, &ns));
		return static_cast<int64_t>(ns);
	}

	TVM_FFI_DECLARE_OBJECT_INFO_FINAL("weir.Timer", Timer, runtime::TimerNode);

      private:
	Stream stream;
	weir_timer *timer = nullptr;
};

template <typename Call> void define(const char *name, Call call)
{
	ffi::Function::SetGlobal(name, ffi::Function::FromTyped(call, name));
}

TVM_FFI_STATIC_INIT_BLOCK()
{
	define("device_api.webgpu",
	       [] { return static_cast<void *>(static_cast<runtime::DeviceAPI *>(&api())); });
	define("runtime.timer.webgpu", [](DLDevice dev) {
		return runtime::Timer(ffi::make_object<Timer>(device_of(dev.device_id)));
	});
	/* The name ends with the kind of device only for OpenCL and Vulkan. */
	define("DeviceAllocator.", new_allocator);
	define("weir.open", find_or_open);
	define("weir.copy_async", copy_async);
}

} // namespace

void check(int status, const std::string &context)
{
	if (status >= 0)
		return;

	const std::string message = "weir: " + context + (context.empty() ? "" : ": ");

	if (status == -EXDEV)
		TVM_FFI_THROW(ValueError)
			<< message << "a tensor is on the wrong device: " << weir_last_error();
	TVM_FFI_THROW(RuntimeError) << message << weir_last_error();
}

const Device &device_of(int id)
{
	const Device *device = find_device(id);

	if (!device && id == 0)
		device = find_device(find_or_open("", ""));
	if (!device)
		TVM_FFI_THROW(ValueError) << "webgpu:" << id << " is no weir device: "
					  << "get one from weir_tvm.device()";
	return *device;
}

const Device &current_device()
{
	return device_of(current_id);
}

void note_use(const Device &device, const std::vector<weir_slice> &slices, weir_stream *stream)
{
	if (Pool *pool = find_pool(device.id)) {
		for (const weir_slice &slice : slices)
			pool->note_use(slice.buffer, stream);
	}
}

Stream stream_of(const Device &device, void *handle)
{
	if (!handle)
		handle = TVMFFIEnvGetStream(kDLWebGPU, device.id);
	if (!handle)
		return { weir_stream_ref(weir_stream_current(device.handle)), weir_stream_unref };

	State &s = state();
	const std::lock_guard guard(s.lock);
	const auto owner = s.streams.find(handle);

	if (owner == s.streams.end() || owner->second != device.id)
		TVM_FFI_THROW(ValueError) << "the stream is not one of webgpu:" << device.id << " ("
					  << device.info.name << "), or has been freed";
	return { weir_stream_ref(static_cast<weir_stream *>(handle)), weir_stream_unref };
}

} // namespace weir_tvm
