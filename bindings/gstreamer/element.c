// SPDX-License-Identifier: MIT
/* The plugin, and the element's properties and states. */
#include "element.h"
#include "results.h"

enum {
	PROP_MODEL_FILE = 1,
	PROP_DEVICE,
	PROP_FIT,
	PROP_PAD,
	PROP_MEAN,
	PROP_STD,
	PROP_BGR,
	PROP_POST_MESSAGES,
	PROP_QOS,
	N_PROPS
};

G_DEFINE_TYPE(GstWeirInference, gst_weir_inference, GST_TYPE_ELEMENT)

static char **string_property(struct settings *settings, unsigned int id)
{
	switch (id) {
	case PROP_MODEL_FILE:
		return &settings->model_file;
	case PROP_DEVICE:
		return &settings->device;
	case PROP_MEAN:
		return &settings->mean;
	case PROP_STD:
		return &settings->std;
	default:
		return NULL;
	}
}

static bool *boolean_property(GstWeirInference *self, unsigned int id)
{
	if (id == PROP_BGR)
		return &self->settings.bgr;
	return id == PROP_QOS ? &self->qos : &self->post_messages;
}

static void set_property(GObject *object, unsigned int id, const GValue *value,
			 GParamSpec *spec G_GNUC_UNUSED)
{
	GstWeirInference *self = GST_WEIR_INFERENCE(object);
	char **string = string_property(&self->settings, id);

	GST_OBJECT_LOCK(self);
	if (string) {
		g_free(*string);
		*string = g_value_dup_string(value);
	} else if (id == PROP_FIT) {
		self->settings.fit = g_value_get_enum(value);
	} else if (id == PROP_PAD) {
		self->settings.pad = g_value_get_uint(value);
	} else {
		*boolean_property(self, id) = g_value_get_boolean(value);
	}
	GST_OBJECT_UNLOCK(self);
}

static void get_property(GObject *object, unsigned int id, GValue *value,
			 GParamSpec *spec G_GNUC_UNUSED)
{
	GstWeirInference *self = GST_WEIR_INFERENCE(object);
	char **string = string_property(&self->settings, id);

	GST_OBJECT_LOCK(self);
	if (string)
		g_value_set_string(value, *string);
	else if (id == PROP_FIT)
		g_value_set_enum(value, self->settings.fit);
	else if (id == PROP_PAD)
		g_value_set_uint(value, self->settings.pad);
	else
		g_value_set_boolean(value, *boolean_property(self, id));
	GST_OBJECT_UNLOCK(self);
}

static struct settings copy_settings(GstWeirInference *self)
{
	struct settings copy;

	GST_OBJECT_LOCK(self);
	copy = self->settings;
	for (unsigned int id = 0; id < N_PROPS; id++) {
		char **string = string_property(&copy, id);

		if (string)
			*string = g_strdup(*string);
	}
	GST_OBJECT_UNLOCK(self);
	return copy;
}

static void clear_settings(struct settings *settings)
{
	g_free(settings->model_file);
	g_free(settings->device);
	g_free(settings->mean);
	g_free(settings->std);
}

static bool start(GstWeirInference *self)
{
	struct settings settings = copy_settings(self);
	g_autoptr(GError) error = NULL;
	bool opened = engine_open(&self->engine, GST_ELEMENT(self), &settings, &error);

	clear_settings(&settings);
	if (!opened) {
		post_error(GST_ELEMENT(self), error);
		return false;
	}
	GST_OBJECT_LOCK(self);
	self->groups = results_groups(&self->engine.model);
	GST_OBJECT_UNLOCK(self);
	return true;
}

static void stop(GstWeirInference *self)
{
	stream_stop(self);
	engine_close(&self->engine);
	GST_OBJECT_LOCK(self);
	gst_clear_structure(&self->groups);
	self->timing = (struct timing){};
	GST_OBJECT_UNLOCK(self);
}

static GstStateChangeReturn change_state(GstElement *element, GstStateChange transition)
{
	GstElementClass *parent = GST_ELEMENT_CLASS(gst_weir_inference_parent_class);
	GstWeirInference *self = GST_WEIR_INFERENCE(element);
	bool starting = transition == GST_STATE_CHANGE_READY_TO_PAUSED;
	bool stopping = transition == GST_STATE_CHANGE_PAUSED_TO_READY;
	GstStateChangeReturn result = GST_STATE_CHANGE_FAILURE;

	if (stopping)
		stream_abort(self);
	if (!starting || start(self))
		result = parent->change_state(element, transition);
	if (stopping || (starting && result == GST_STATE_CHANGE_FAILURE))
		stop(self);
	return result;
}

static void finalize(GObject *object)
{
	GstWeirInference *self = GST_WEIR_INFERENCE(object);

	clear_settings(&self->settings);
	stream_finalize(self);
	G_OBJECT_CLASS(gst_weir_inference_parent_class)->finalize(object);
}

static void gst_weir_inference_init(GstWeirInference *self)
{
	stream_init(self);
}

static void install_properties(GObjectClass *class)
{
	static const GEnumValue fits[] = {
		{ FIT_STRETCH, "Stretch the frame to the input's shape", "stretch" },
		{ FIT_LETTERBOX, "Keep the frame's shape, and pad it", "letterbox" },
		{ FIT_CROP, "Keep the frame's shape, and take its middle", "crop" },
		{},
	};
	const GParamFlags flags = G_PARAM_READWRITE | G_PARAM_CONSTRUCT | G_PARAM_STATIC_STRINGS;
	const GParamFlags at_start = flags | GST_PARAM_MUTABLE_READY;
	const GParamFlags always = flags | GST_PARAM_MUTABLE_PLAYING;
	GParamSpec *specs[N_PROPS] = {};

	specs[PROP_MODEL_FILE] = g_param_spec_string(
		"model-file", "Model file", "The plan.json that weir-import wrote", NULL, at_start);
	specs[PROP_DEVICE] =
		g_param_spec_string("device", "Device",
				    "A weir device, such as vulkan:0 or ssh://me@board "
				    "(default: $WEIR_DEVICE, or the best)",
				    NULL, at_start);
	specs[PROP_FIT] = g_param_spec_enum("fit", "Fit", "How a frame gets the input's shape",
					    g_enum_register_static("GstWeirFit", fits), FIT_STRETCH,
					    at_start);
	specs[PROP_PAD] = g_param_spec_uint("pad", "Pad", "The grey level of a letterbox's bars", 0,
					    255, 114, at_start);
	specs[PROP_MEAN] = g_param_spec_string(
		"mean", "Mean",
		"What to subtract from levels of 0 to 1: one number, or one for each channel", NULL,
		at_start);
	specs[PROP_STD] = g_param_spec_string(
		"std", "Standard deviation",
		"What to divide by after that: one number, or one for each channel", NULL,
		at_start);
	specs[PROP_BGR] = g_param_spec_boolean("bgr", "BGR", "The model's first channel is blue",
					       false, at_start);
	specs[PROP_POST_MESSAGES] = g_param_spec_boolean("post-messages", "Post messages",
							 "Post each frame's results on the bus",
							 true, always);
	specs[PROP_QOS] = g_param_spec_boolean("qos", "QoS", "Drop frames that would come too late",
					       true, always);
	g_object_class_install_properties(class, N_PROPS, specs);
}

static void gst_weir_inference_class_init(GstWeirInferenceClass *class)
{
	GstElementClass *element_class = GST_ELEMENT_CLASS(class);
	GObjectClass *object_class = G_OBJECT_CLASS(class);
	g_autoptr(GstCaps) caps = video_template_caps();

	object_class->set_property = set_property;
	object_class->get_property = get_property;
	object_class->finalize = finalize;
	install_properties(object_class);

	element_class->change_state = change_state;
	gst_element_class_add_pad_template(
		element_class, gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
	gst_element_class_add_pad_template(
		element_class, gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps));
	gst_element_class_set_static_metadata(
		element_class, "weir inference", "Filter/Analyzer/Video",
		"Runs a model on each frame on a Vulkan GPU, and attaches its outputs", "weir");
}

static gboolean plugin_init(GstPlugin *plugin)
{
	results_register_meta();
	return gst_element_register(plugin, "weirinference", GST_RANK_NONE,
				    gst_weir_inference_get_type());
}

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, weir, "Inference on Vulkan GPUs",
		  plugin_init, PACKAGE_VERSION, "MIT/X11", PACKAGE_NAME, "Unknown package origin")
