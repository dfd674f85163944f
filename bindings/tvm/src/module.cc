// SPDX-License-Identifier: MIT
/* TVM's module "weir": kernels in SPIR-V, which the host code that TVM compiled calls by name. */
#include <cstring>
#include <map>
#include <mutex>
#include <tvm/ffi/container/array.h>
#include <tvm/ffi/container/map.h>
#include <tvm/ffi/extra/module.h>
#include <tvm/ffi/function.h>
#include <vector>

#include "devices.h"

namespace ffi = tvm::ffi;

namespace weir_tvm
{
namespace
{

/* By name: the SPIR-V, and a signature.  This is also what is saved. */
using Table = ffi::Map<ffi::String, ffi::Array<ffi::Any>>;

/* A signature has one of these for each argument. */
enum Argument : char {
	BUFFER = 'b',
	INTEGER = 'i',
	REAL = 'f',
	GRID_WIDTH = 'x',
	GRID_HEIGHT = 'y',
	GROUP_SIZE = '-', /* the module has it already */
};

template <typename... Arguments> ffi::Any call(const char *name, Arguments &&...arguments)
{
	return ffi::Function::GetGlobalRequired(name)(std::forward<Arguments>(arguments)...);
}

class Kernel
{
      public:
	Kernel(std::string label, const ffi::Array<ffi::Any> &row)
	    : name(std::move(label)), spirv(row[0].cast<ffi::Bytes>()),
	      signature(row[1].cast<std::string>())
	{
	}

	Kernel(const Kernel &) = delete;

	~Kernel()
	{
		for (const auto &each : compiled)
			weir_kernel_unref(each.second);
	}

	void launch(ffi::PackedArgs arguments)
	{
		std::vector<weir_slice> slices;
		std::vector<uint32_t> params;
		uint32_t groups[3] = { 1, 1, 1 };

		if (arguments.size() != static_cast<int>(signature.size()))
			TVM_FFI_THROW(TypeError) << name << " takes " << signature.size()
						 << " arguments, not " << arguments.size();
		for (int i = 0; i < arguments.size(); i++) {
			const ffi::AnyView value = arguments[i];

			if (signature[i] == BUFFER)
				slices.push_back({ static_cast<weir_buffer *>(value.cast<void *>()),
						   0, WEIR_WHOLE });
			else if (signature[i] == INTEGER || signature[i] == REAL)
				params.push_back(word(value, signature[i] == REAL));
			else if (signature[i] != GROUP_SIZE)
				groups[signature[i] == GRID_HEIGHT] = word(value, false);
		}
		if (!groups[0] || !groups[1])
			return;

		const Device &device = current_device();
		const Stream stream = stream_of(device, nullptr);
		weir_kernel *kernel = compiled_for(device);

		note_use(device, slices, stream.get());
		/* A grid that is too wide is folded into z.  Groups past this number return. */
		params.push_back(groups[0] - 1);
		groups[2] = (groups[0] - 1) / device.info.max_groups[0] + 1;
		groups[0] = (groups[0] - 1) / groups[2] + 1;
		queue(
			stream.get(),
			[&] {
				return weir_stream_launch(
					stream.get(), kernel, groups, slices.data(), slices.size(),
					params.data(), params.size() * sizeof(params[0]));
			},
			name);
	}

      private:
	uint32_t word(ffi::AnyView value, bool real) const
	{
		uint32_t bits;

		if (real) {
			const float number = value.cast<float>();

			std::memcpy(&bits, &number, sizeof(bits));
			return bits;
		}

		const int64_t number = value.cast<int64_t>();

		if (number < INT32_MIN || number > UINT32_MAX)
			TVM_FFI_THROW(ValueError)
				<< name << ": " << number << " needs over 32 bits";
		return static_cast<uint32_t>(number);
	}

	weir_kernel *compiled_for(const Device &device)
	{
		const std::lock_guard guard(lock);
		weir_kernel *&kernel = compiled[device.id];
		weir_kernel_opts opts = {};

		if (kernel)
			return kernel;
		opts.size = sizeof(opts);
		opts.label = name.c_str();
		check(weir_kernel_create(device.handle, spirv.data(), spirv.size(), &opts, &kernel),
		      name);
		return kernel;
	}

	const std::string name;
	const ffi::Bytes spirv;
	const std::string signature;
	std::mutex lock;
	std::map<int, weir_kernel *> compiled; /* by device, at the first launch there */
};

class Module final : public ffi::ModuleObj
{
      public:
	Module(Table rows, ffi::String wgsl) : table(std::move(rows)), source(std::move(wgsl))
	{
		for (const auto &row : table)
			kernels[row.first] = std::make_shared<Kernel>(row.first, row.second);
	}

	const char *kind() const override
	{
		return "weir";
	}

	int GetPropertyMask() const override
	{
		return ffi::Module::kBinarySerializable | ffi::Module::kRunnable;
	}

	ffi::Optional<ffi::Function> GetFunction(const ffi::String &name) override
	{
		const auto found = kernels.find(name);

		if (found == kernels.end())
			return std::nullopt;
		return ffi::Function::FromPacked(
			[kernel = found->second](ffi::PackedArgs arguments, ffi::Any *) {
				kernel->launch(arguments);
			});
	}

	ffi::Bytes SaveToBytes() const override
	{
		return call("ffi.ToJSONGraphString", table, nullptr).cast<std::string>();
	}

	/* A module that was loaded has none. */
	ffi::String InspectSource(const ffi::String &) const override
	{
		return source;
	}

      private:
	const Table table;
	const ffi::String source;
	std::map<std::string, std::shared_ptr<Kernel>> kernels;
};

ffi::Module create(Table table, ffi::String source)
{
	return ffi::Module(ffi::make_object<Module>(std::move(table), std::move(source)));
}

ffi::Module load(const ffi::Bytes &saved)
{
	const ffi::String text(saved.data(), saved.size());

	return create(call("ffi.FromJSONGraphString", text).cast<Table>(), "");
}

TVM_FFI_STATIC_INIT_BLOCK()
{
	ffi::Function::SetGlobal("weir.create_module", ffi::Function::FromTyped(create));
	ffi::Function::SetGlobal("ffi.Module.load_from_bytes.weir", ffi::Function::FromTyped(load));
}

} // namespace
} // namespace weir_tvm
