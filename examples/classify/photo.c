// SPDX-License-Identifier: MIT
/* Decodes a JPEG or PNG file, turns it upright and resizes it for the model. */
#include <err.h>
#include <math.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <jpeglib.h>
#include <png.h>

/* After jpeglib.h, whose version decides how the messages are numbered. */
#include <jerror.h>

#include "photo.h"

#define MAX_PIXELS (1 << 27)
#define CROP 0.95 /* of the shorter edge */
#define EXIF_MARKER (JPEG_APP0 + 1)
#define EXIF_ORIENTATION 0x0112

struct photo {
	const char *path;
	size_t width, height;
	uint8_t *rgb;
	unsigned int orientation; /* as in EXIF: 1 is upright, and 0 unknown */
};

struct jpeg_failure {
	struct jpeg_error_mgr manager;
	jmp_buf escape;
};

static bool allocate(struct photo *photo, uint64_t width, uint64_t height)
{
	if (width * height > MAX_PIXELS) {
		warnx("%s: more than %d pixels", photo->path, MAX_PIXELS);
		return false;
	}
	photo->width = width;
	photo->height = height;
	photo->rgb = calloc(width * height, 3);
	if (!photo->rgb)
		warn("%s", photo->path);
	return photo->rgb;
}

static void jpeg_fail(j_common_ptr jpeg)
{
	longjmp(((struct jpeg_failure *)jpeg->err)->escape, 1);
}

/*
 * libjpeg only warns of a damaged file, and makes up the rest of the picture.  It also warns of
 * scan parameters that a sequential file has no use for, which some phones leave zero.
 */
static void jpeg_message(j_common_ptr jpeg, int level)
{
	if (level < 0 && jpeg->err->msg_code != JWRN_NOT_SEQUENTIAL)
		jpeg_fail(jpeg);
}

/* The integer of @bytes at @offset in the TIFF structure @tiff, or 0 past its end. */
static uint32_t tiff_number(const uint8_t *tiff, size_t size, uint64_t offset, size_t bytes)
{
	uint32_t value = 0;

	for (size_t i = 0; i < bytes && offset + bytes <= size; i++)
		value = value << 8 | tiff[offset + (tiff[0] == 'M' ? i : bytes - 1 - i)];
	return value;
}

/* Phones store the pixels as the sensor lay, and say in the first directory which way was up. */
static unsigned int exif_orientation(const uint8_t *tiff, size_t size)
{
	uint64_t directory = tiff_number(tiff, size, 4, 4), entry = directory + 2;

	for (uint32_t n = tiff_number(tiff, size, directory, 2); n; n--, entry += 12)
		if (tiff_number(tiff, size, entry, 2) == EXIF_ORIENTATION)
			return tiff_number(tiff, size, entry + 8, 2);
	return 0;
}

static bool read_jpeg_rows(struct photo *photo, struct jpeg_decompress_struct *jpeg)
{
	static const char exif[] = "Exif\0";

	jpeg_save_markers(jpeg, EXIF_MARKER, UINT16_MAX);
	jpeg_read_header(jpeg, TRUE);
	for (jpeg_saved_marker_ptr m = jpeg->marker_list; m && !photo->orientation; m = m->next)
		if (m->data_length > sizeof(exif) && !memcmp(m->data, exif, sizeof(exif)))
			photo->orientation = exif_orientation(m->data + sizeof(exif),
							      m->data_length - sizeof(exif));
	if (!allocate(photo, jpeg->image_width, jpeg->image_height))
		return false;
	jpeg->out_color_space = JCS_RGB;
	jpeg_start_decompress(jpeg);
	while (jpeg->output_scanline < jpeg->output_height) {
		JSAMPROW row = photo->rgb + photo->width * jpeg->output_scanline * 3;

		jpeg_read_scanlines(jpeg, &row, 1);
	}
	return true;
}

static bool read_jpeg(struct photo *photo, FILE *file)
{
	struct jpeg_failure failure;
	struct jpeg_decompress_struct jpeg = { .err = jpeg_std_error(&failure.manager) };
	char message[JMSG_LENGTH_MAX];
	bool ok;

	failure.manager.error_exit = jpeg_fail;
	failure.manager.emit_message = jpeg_message;
	if (setjmp(failure.escape)) {
		failure.manager.format_message((j_common_ptr)&jpeg, message);
		warnx("%s: %s", photo->path, message);
		jpeg_destroy_decompress(&jpeg);
		return false;
	}
	jpeg_create_decompress(&jpeg);
	jpeg_stdio_src(&jpeg, file);
	ok = read_jpeg_rows(photo, &jpeg);
	jpeg_destroy_decompress(&jpeg);
	return ok;
}

static bool read_png(struct photo *photo, FILE *file)
{
	png_image png = { .version = PNG_IMAGE_VERSION };

	if (png_image_begin_read_from_stdio(&png, file)) {
		png.format = PNG_FORMAT_RGB;
		png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
		if (!allocate(photo, png.width, png.height)) {
			png_image_free(&png);
			return false;
		}
		if (png_image_finish_read(&png, NULL, photo->rgb, 0, NULL))
			return true;
	}
	warnx("%s: %s", photo->path, png.message);
	return false;
}

/* The mean of one channel over the square of @size pixels at (@x, @y). */
static float average(const struct photo *photo, double x, double y, double size, size_t channel)
{
	size_t right = fmin(ceil(x + size), photo->width);
	size_t bottom = fmin(ceil(y + size), photo->height);
	double sum = 0;

	for (size_t row = y; row < bottom; row++) {
		double height = fmin(row + 1, y + size) - fmax(row, y);

		for (size_t column = x; column < right; column++)
			sum += height * (fmin(column + 1, x + size) - fmax(column, x)) *
			       photo->rgb[(row * photo->width + column) * 3 + channel];
	}
	return sum / (size * size * 255);
}

/* Where the pixel that is stored at (@x, @y) belongs in an upright square of @side. */
static size_t upright(unsigned int orientation, size_t side, size_t x, size_t y)
{
	size_t from_right = side - 1 - x, from_bottom = side - 1 - y;

	switch (orientation) {
	case 2:
		return y * side + from_right;
	case 3:
		return from_bottom * side + from_right;
	case 4:
		return from_bottom * side + x;
	case 5:
		return x * side + y;
	case 6:
		return x * side + from_bottom;
	case 7:
		return from_right * side + from_bottom;
	case 8:
		return from_right * side + y;
	default:
		return y * side + x;
	}
}

static void resample(const struct photo *photo, size_t side, float *planes)
{
	static const float mean[] = { 0.485F, 0.456F, 0.406F };
	static const float deviation[] = { 0.229F, 0.224F, 0.225F };
	double crop = CROP * fmin(photo->width, photo->height), step = crop / side;
	double left = (photo->width - crop) / 2, top = (photo->height - crop) / 2;

	for (size_t c = 0; c < 3; c++, planes += side * side) {
		for (size_t y = 0; y < side; y++) {
			for (size_t x = 0; x < side; x++) {
				float v = average(photo, left + x * step, top + y * step, step, c);

				planes[upright(photo->orientation, side, x, y)] = (v - mean[c]) /
										  deviation[c];
			}
		}
	}
}

bool photo_load(const char *path, size_t side, float *planes)
{
	struct photo photo = { .path = path };
	FILE *file = fopen(path, "rbe");
	bool ok = false;

	if (!file) {
		warn("%s", path);
		return false;
	}
	switch (ungetc(getc(file), file)) {
	case 0xff:
		ok = read_jpeg(&photo, file);
		break;
	case 0x89:
		ok = read_png(&photo, file);
		break;
	default:
		warnx("%s: not a JPEG or PNG file", path);
	}
	if (ok)
		resample(&photo, side, planes);
	free(photo.rgb);
	fclose(file);
	return ok;
}
