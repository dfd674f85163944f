// SPDX-License-Identifier: MIT
#include <err.h>
#include <stdlib.h>

#include <samplerate.h>
#include <sndfile.h>

#include "sound.h"

#define CHUNK 4096 /* samples of all channels; libsndfile takes at most 1024 channels */

struct sound {
	const char *path;
	SNDFILE *file;
	SF_INFO info;
	SRC_STATE *converter; /* unless the file has the rate already */
	double ratio;
	float chunk[CHUNK];
};

/* Mixes up to @count frames down to one channel.  @samples may be the chunk itself. */
static long mix(struct sound *sound, float *samples, long count)
{
	int channels = sound->info.channels;
	long room = CHUNK / channels;
	long frames = (long)sf_readf_float(sound->file, sound->chunk, count < room ? count : room);

	for (long i = 0; i < frames; i++) {
		float total = 0;

		for (int channel = 0; channel < channels; channel++)
			total += sound->chunk[i * channels + channel];
		samples[i] = total / (float)channels;
	}
	return frames;
}

static long feed_converter(void *user, float **samples)
{
	struct sound *sound = user;

	*samples = sound->chunk;
	return mix(sound, sound->chunk, CHUNK);
}

struct sound *sound_open(const char *path, int rate)
{
	struct sound *sound = calloc(1, sizeof(*sound));
	int error = 0;

	if (!sound)
		err(EXIT_FAILURE, "calloc");
	sound->path = path;
	sound->file = sf_open(path, SFM_READ, &sound->info);
	if (!sound->file) {
		warnx("%s: %s", path, sf_strerror(NULL));
		goto err_close;
	}
	sound->ratio = (double)rate / sound->info.samplerate;
	if (sound->info.samplerate != rate)
		sound->converter = src_callback_new(feed_converter, SRC_SINC_MEDIUM_QUALITY, 1,
						    &error, sound);
	if (error) {
		warnx("%s: %s", path, src_strerror(error));
		goto err_close;
	}
	return sound;

err_close:
	sound_close(sound);
	return NULL;
}

long sound_read(struct sound *sound, float *samples, long count)
{
	SRC_STATE *converter = sound->converter;
	long done = 0, got;

	do {
		got = converter ? src_callback_read(converter, sound->ratio, count - done,
						    samples + done) :
				  mix(sound, samples + done, count - done);
		if (sf_error(sound->file)) {
			warnx("%s: %s", sound->path, sf_strerror(sound->file));
			return -1;
		}
		if (converter && src_error(converter)) {
			warnx("%s: %s", sound->path, src_strerror(src_error(converter)));
			return -1;
		}
		done += got;
	} while (got > 0 && done < count);
	return done;
}

void sound_close(struct sound *sound)
{
	if (!sound)
		return;
	if (sound->file)
		sf_close(sound->file);
	src_delete(sound->converter);
	free(sound);
}
