/* SPDX-License-Identifier: MIT */
/*
 * The memory of TVM's virtual machines.  They free a tensor as soon as its last kernel is queued.
 * TVM's own pool would then hand it to any stream; this one keeps it for the stream that used it.
 */
#ifndef WEIR_TVM_POOL_H
#define WEIR_TVM_POOL_H

#include <map>
#include <mutex>
#include <tvm/runtime/device_api.h>
#include <unordered_map>

/* memory_manager.h needs only these of tensor.h, and the wheel lacks what that includes. */
#define TVM_RUNTIME_TENSOR_H_
namespace tvm::runtime
{
class Tensor;
}
template <> struct std::hash<DLDevice> {
	size_t operator()(const DLDevice &) const;
};

#include <tvm/ffi/container/shape.h>
#include <tvm/runtime/memory/memory_manager.h>

#include "devices.h"

namespace weir_tvm
{

class Pool final : public tvm::runtime::Allocator
{
	using Buffer = tvm::runtime::memory::Buffer;
	static constexpr size_t PAGE = 4096;

      public:
	using Allocator::Alloc;

	Pool() : Allocator(tvm::runtime::memory::kPooled)
	{
	}

	Buffer Alloc(DLDevice dev, size_t size, size_t alignment, DLDataType dtype) override
	{
		const Stream stream = stream_of(device_of(dev.device_id), nullptr);
		Buffer buffer = { nullptr, (size + PAGE - 1) / PAGE * PAGE, dev, type() };
		const auto create = [&] {
			return tvm::runtime::DeviceAPI::Get(dev)->AllocDataSpace(dev, buffer.size,
										 alignment, dtype);
		};

		buffer.data = reuse(stream.get(), buffer.size);
		if (buffer.data)
			return buffer;
		try {
			buffer.data = create();
		} catch (const tvm::ffi::Error &) {
			Clear();
			buffer.data = create();
		}

		const std::lock_guard guard(lock);

		owners[buffer.data] = stream.get();
		used += buffer.size;
		return buffer;
	}

	void Free(const Buffer &buffer) override
	{
		const std::lock_guard guard(lock);
		const auto owner = owners.find(buffer.data);

		if (owner == owners.end())
			release(buffer.data, buffer.size);
		else
			spare.emplace(std::pair(owner->second, buffer.size), buffer.data);
	}

	void Clear() override
	{
		const std::lock_guard guard(lock);

		for (const auto &each : spare)
			release(each.second, each.first.second);
		spare.clear();
	}

	size_t UsedMemory() const override
	{
		const std::lock_guard guard(lock);

		return used;
	}

	/* A buffer that a second stream has used is never reused. */
	void note_use(void *buffer, weir_stream *stream)
	{
		const std::lock_guard guard(lock);
		const auto owner = owners.find(buffer);

		if (owner != owners.end() && owner->second != stream)
			owners.erase(owner);
	}

	/* For a stream that is freed. */
	void forget(weir_stream *stream)
	{
		const std::lock_guard guard(lock);
		auto each = spare.lower_bound({ stream, 0 });

		for (; each != spare.end() && each->first.first == stream; each = spare.erase(each))
			release(each->second, each->first.second);
		for (auto owner = owners.begin(); owner != owners.end();)
			owner = owner->second == stream ? owners.erase(owner) : std::next(owner);
	}

      private:
	void *reuse(weir_stream *stream, size_t size)
	{
		const std::lock_guard guard(lock);
		const auto found = spare.extract({ stream, size });

		return found ? found.mapped() : nullptr;
	}

	/* weir keeps the buffer for the work that is queued. */
	void release(void *buffer, size_t size)
	{
		owners.erase(buffer);
		used -= size;
		weir_buffer_unref(static_cast<weir_buffer *>(buffer));
	}

	mutable std::mutex lock;
	std::unordered_map<void *, weir_stream *> owners;
	std::multimap<std::pair<weir_stream *, size_t>, void *> spare;
	size_t used = 0;
};

} // namespace weir_tvm

#endif
