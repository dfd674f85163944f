/* SPDX-License-Identifier: MIT */
/* A recording as a model's input. */
#ifndef TRANSCRIBE_SOUND_H
#define TRANSCRIBE_SOUND_H

#include <stddef.h>

struct sound;

/* Opens a WAV file, or any other that libsndfile reads.  Prints why if it cannot. */
struct sound *sound_open(const char *path, int rate);
/*
 * Reads the next @count samples, as one channel at the rate that was asked for.  Returns how many
 * there were, or prints why it cannot and returns -1.
 */
long sound_read(struct sound *sound, float *samples, long count);
void sound_close(struct sound *sound);

#endif
