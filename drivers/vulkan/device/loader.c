// SPDX-License-Identifier: MIT
/* Opens the Vulkan loader, makes an instance, and looks up entry points. */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "drivers/vulkan/device/loader.h"
#include "lib/base/library.h"
#include "lib/io/node.h"

#define LOADER "libvulkan.so.1"

int vk_error(VkResult result, const char *call)
{
	static const struct {
		VkResult result;
		int code;
		const char *text;
	} known[] = {
		{ VK_ERROR_OUT_OF_HOST_MEMORY, -ENOMEM, "out of host memory" },
		{ VK_ERROR_OUT_OF_DEVICE_MEMORY, -ENOMEM, "out of device memory" },
		{ VK_ERROR_OUT_OF_POOL_MEMORY, -ENOMEM, "out of pool memory" },
		{ VK_ERROR_FRAGMENTED_POOL, -ENOMEM, "the pool is fragmented" },
		{ VK_ERROR_TOO_MANY_OBJECTS, -ENOMEM, "too many objects" },
		{ VK_ERROR_MEMORY_MAP_FAILED, -ENOMEM, "the memory cannot be mapped" },
		{ VK_ERROR_DEVICE_LOST, -ENODEV, "the device is lost" },
		{ VK_ERROR_INITIALIZATION_FAILED, -EIO, "initialization failed" },
		{ VK_ERROR_LAYER_NOT_PRESENT, -EIO, "a layer is missing" },
		{ VK_ERROR_INCOMPATIBLE_DRIVER, -EOPNOTSUPP, "the driver is incompatible" },
		{ VK_ERROR_EXTENSION_NOT_PRESENT, -EOPNOTSUPP, "an extension is missing" },
		{ VK_ERROR_INVALID_EXTERNAL_HANDLE, -EOPNOTSUPP,
		  "the driver cannot import this dma-buf" },
		{ VK_ERROR_FEATURE_NOT_PRESENT, -EOPNOTSUPP, "a feature is missing" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (known[i].result == result)
			return fail(known[i].code, "%s: %s", call, known[i].text);
	}
	return fail(-EIO, "%s: failed with VkResult %d", call, result);
}

/* Drivers report no device where they may not open its node. */
static int no_device(const char *symptom)
{
	int r = nodes_check_access();

	if (r < 0)
		return r;
	return fail(-ENOENT,
		    "no Vulkan driver %s: install this GPU's (Debian: mesa-vulkan-drivers)",
		    symptom);
}

/* The loader stays open: its drivers' threads may outlive an instance. */
static int open_loader(PFN_vkGetInstanceProcAddr *out)
{
	const char *problem = NULL;
	void *loader = library_open(LOADER, &problem);

	if (!loader)
		return fail(-ENOENT, "no Vulkan loader (Debian: libvulkan1): %s", problem);
	*out = (PFN_vkGetInstanceProcAddr)dlsym(loader, "vkGetInstanceProcAddr");
	dlclose(loader);
	if (!*out)
		return fail(-ENOENT, "no Vulkan loader: " LOADER " lacks vkGetInstanceProcAddr");
	return 0;
}

static int missing_function(const char *name)
{
	return fail(-EOPNOTSUPP, "the Vulkan driver lacks %s", name);
}

/* An entry point's name, and where its address goes in the struct that holds it. */
struct entry_point {
	char name[48];
	uint16_t offset;
};

#define INSTANCE_ENTRY(name) { "vk" #name, offsetof(struct vk_instance, name) },
#define DEVICE_ENTRY(name) { "vk" #name, offsetof(struct vk_functions, name) },

static int set_function(void *holder, const struct entry_point *entry, PFN_vkVoidFunction function)
{
	if (!function)
		return missing_function(entry->name);
	memcpy((char *)holder + entry->offset, &function, sizeof(function));
	return 0;
}

static int load_instance_functions(struct vk_instance *instance, PFN_vkGetInstanceProcAddr get)
{
	static const struct entry_point entries[] = { INSTANCE_FUNCTIONS(INSTANCE_ENTRY) };
	int r = 0;

	for (size_t i = 0; i < ARRAY_SIZE(entries) && r == 0; i++)
		r = set_function(instance, &entries[i], get(instance->handle, entries[i].name));
	return r;
}

#define LOAD(type) (PFN_##type) get(instance->handle, #type)

static void load_optional_functions(struct vk_instance *instance, PFN_vkGetInstanceProcAddr get,
				    bool debug_utils)
{
	instance->GetTimeDomains = LOAD(vkGetPhysicalDeviceCalibrateableTimeDomainsEXT);
#ifdef VK_KHR_cooperative_matrix
	instance->GetMatrixProperties = LOAD(vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR);
#endif
	if (!debug_utils)
		return;
	instance->SetObjectName = LOAD(vkSetDebugUtilsObjectNameEXT);
	instance->CmdEndLabel = LOAD(vkCmdEndDebugUtilsLabelEXT);
	if (instance->CmdEndLabel)
		instance->CmdBeginLabel = LOAD(vkCmdBeginDebugUtilsLabelEXT);
}

static int find_version(PFN_vkGetInstanceProcAddr get, uint32_t *version)
{
	PFN_vkEnumerateInstanceVersion enumerate =
		(PFN_vkEnumerateInstanceVersion)get(NULL, "vkEnumerateInstanceVersion");
	VkResult result;

	if (!enumerate)
		return fail(-EOPNOTSUPP, "the Vulkan loader is version 1.0; weir needs 1.1");
	result = enumerate(version);
	if (result)
		return vk_error(result, "vkEnumerateInstanceVersion");
	*version = min_u64(*version, VK_API_VERSION_1_3);
	return 0;
}

int vk_instance_init(struct vk_instance *instance)
{
	VkApplicationInfo application = {
		.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
		.pEngineName = "weir",
	};
	static const char *const debug_utils = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
	VkInstanceCreateInfo info = {
		.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
		.pApplicationInfo = &application,
		.enabledExtensionCount = 1,
		.ppEnabledExtensionNames = &debug_utils,
	};
	PFN_vkGetInstanceProcAddr get = NULL;
	PFN_vkCreateInstance create;
	VkInstance handle;
	VkResult result;
	int r;

	*instance = (struct vk_instance){ 0 };
	r = open_loader(&get);
	if (r == 0)
		r = find_version(get, &instance->version);
	if (r < 0)
		return r;
	create = (PFN_vkCreateInstance)get(NULL, "vkCreateInstance");
	if (!create)
		return missing_function("vkCreateInstance");
	application.apiVersion = instance->version;
	/* Loaders nearly always have it, and asking first would load every driver twice. */
	result = create(&info, NULL, &handle);
	if (result == VK_ERROR_EXTENSION_NOT_PRESENT) {
		info.enabledExtensionCount = 0;
		result = create(&info, NULL, &handle);
	}
	if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
		return no_device("is installed");
	if (result)
		return vk_error(result, "vkCreateInstance");

	instance->handle = handle;
	load_optional_functions(instance, get, info.enabledExtensionCount);
	r = load_instance_functions(instance, get);
	if (r < 0)
		vk_instance_fini(instance);
	return r;
}

struct nth_object {
	size_t skip;
	char name[PATH_MAX];
};

static int find_nth(struct dl_phdr_info *object, size_t size UNUSED, void *user)
{
	struct nth_object *nth = user;

	if (nth->skip--)
		return 0;
	snprintf(nth->name, sizeof(nth->name), "%s", object->dlpi_name);
	return 1;
}

static void keep_if_driver(const char *name)
{
	void *object = dlopen(name, RTLD_LAZY | RTLD_NOLOAD), *kept = NULL;

	if (!object)
		return;
	if (dlsym(object, "vk_icdGetInstanceProcAddr"))
		kept = dlopen(name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
	if (kept)
		dlclose(kept);
	dlclose(object);
}

/* Mesa keeps memory in its globals, and would lose it each time that the loader unloads it. */
static void keep_drivers_loaded(void)
{
	struct nth_object nth;

	/*
	 * Object 0 is the program.  The rest are found one at a time, since a dlopen()
	 * in the callback would take the linker's locks out of order.
	 */
	for (size_t i = 1;; i++) {
		nth.skip = i;
		if (!dl_iterate_phdr(find_nth, &nth))
			break;
		keep_if_driver(nth.name);
	}
	dlerror();
}

void vk_instance_fini(struct vk_instance *instance)
{
	keep_drivers_loaded();
	if (instance->DestroyInstance)
		instance->DestroyInstance(instance->handle, NULL);
}

int vk_instance_devices(const struct vk_instance *instance, VkPhysicalDevice **out, uint32_t *count)
{
	VkResult result = instance->EnumeratePhysicalDevices(instance->handle, count, NULL);

	/* That error is how the loader says that every driver came back empty. */
	if (result == VK_ERROR_INITIALIZATION_FAILED || (result == VK_SUCCESS && *count == 0))
		return no_device("has found a device");
	if (result)
		return vk_error(result, "vkEnumeratePhysicalDevices");
	*out = calloc(*count, sizeof(VkPhysicalDevice));
	if (!*out)
		return fail_memory();
	result = instance->EnumeratePhysicalDevices(instance->handle, count, *out);
	if (result >= 0 && *count)
		return 0;
	free(*out);
	*out = NULL;
	return vk_error(result, "vkEnumeratePhysicalDevices");
}

/* Under the extension's name if the device has that, and else under the core's. */
static PFN_vkVoidFunction find_promoted(const struct vk_instance *instance, VkDevice device,
					const char *extension_name, const char *core_name)
{
	PFN_vkVoidFunction function = instance->GetDeviceProcAddr(device, extension_name);

	return function ? function : instance->GetDeviceProcAddr(device, core_name);
}

#define LOAD_PROMOTED(name) \
	fn->name = (PFN_vk##name)find_promoted(instance, device, "vk" #name "KHR", "vk" #name)
#define LOAD_EXTENSION(name) fn->name = (PFN_vk##name)get(device, "vk" #name);

int vk_load_functions(const struct vk_instance *instance, VkDevice device, struct vk_functions *fn)
{
	static const struct entry_point entries[] = { DEVICE_FUNCTIONS(DEVICE_ENTRY) };
	const PFN_vkGetDeviceProcAddr get = instance->GetDeviceProcAddr;
	int r = 0;

	for (size_t i = 0; i < ARRAY_SIZE(entries) && r == 0; i++)
		r = set_function(fn, &entries[i], get(device, entries[i].name));
	if (r < 0)
		return r;
	EXTENSION_FUNCTIONS(LOAD_EXTENSION)
	LOAD_PROMOTED(WaitSemaphores);
	LOAD_PROMOTED(GetSemaphoreCounterValue);
	if (!fn->WaitSemaphores || !fn->GetSemaphoreCounterValue)
		return missing_function("vkWaitSemaphores");
	return 0;
}
