// SPDX-License-Identifier: MIT
/* Reads input files, and says what a file seems to be when it is the wrong kind. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/plan/source.h"

#define SNIFF_SIZE 1024

int path_beside(const char *path, const char *name, char **out)
{
	const char *slash = strrchr(path, '/');
	const int folder = name[0] == '/' || !slash ? 0 : (int)(slash + 1 - path);

	if (asprintf(out, "%.*s%s", folder, path, name) >= 0)
		return 0;
	*out = NULL;
	return fail_memory();
}

static int require_regular(const struct stat *status)
{
	if (S_ISREG(status->st_mode))
		return 0;
	if (S_ISDIR(status->st_mode))
		return fail(-EISDIR, "found a directory, expected a regular file");
	if (S_ISFIFO(status->st_mode))
		return fail(-EINVAL, "found a FIFO or pipe, expected a regular file");
	return fail(-EINVAL, "found %s, expected a regular file",
		    S_ISSOCK(status->st_mode) ? "a socket" : "a device");
}

int source_open(struct source *source, const char *path)
{
	struct stat status;
	int r;

	*source = (struct source){ .fd = -1 };
	/* Look first, since opening a device can have effects. */
	r = stat(path, &status) ? fail_with_errno() : require_regular(&status);
	if (r < 0)
		return r;
	source->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (source->fd < 0)
		return fail_with_errno();
	/* io_uring would honour O_NONBLOCK even on a regular file. */
	if (fstat(source->fd, &status) || fcntl(source->fd, F_SETFL, 0))
		r = fail_with_errno();
	else
		r = require_regular(&status);
	if (r < 0)
		source_close(source);
	else
		source->size = status.st_size;
	return r;
}

void source_close(struct source *source)
{
	if (source->fd >= 0)
		close(source->fd);
	source->fd = -1;
}

int source_require(const struct source *source, const char *what, uint64_t offset, uint64_t size)
{
	if (offset <= source->size && size <= source->size - offset)
		return 0;
	return fail(-ENODATA,
		    "the file is truncated: found %" PRIu64 " bytes, expected %" PRIu64
		    " to reach the end of %s",
		    source->size, offset + size, what);
}

int source_read(const struct source *source, uint64_t offset, void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t n = pread(source->fd, (char *)data + done, size - done,
				  (off_t)(offset + done));

		if (n > 0)
			done += n;
		else if (n == 0)
			return fail(-ENODATA, "the file was truncated while it was being read");
		else if (errno != EINTR)
			return fail_with_errno();
	}
	return 0;
}

int source_load(const struct source *source, const char *what, uint64_t offset, uint64_t size,
		size_t limit, char **out)
{
	char *data;
	int r;

	*out = NULL;
	if (size > limit)
		return fail(-E2BIG, "%s has %" PRIu64 " bytes, over the limit of %zu", what, size,
			    limit);
	r = source_require(source, what, offset, size);
	if (r < 0)
		return r;
	data = malloc(size + 1);
	if (!data)
		return fail_memory();
	r = source_read(source, offset, data, size);
	if (r < 0) {
		free(data);
		return r;
	}
	data[size] = '\0';
	*out = data;
	return 0;
}

int source_peek(const struct source *source, void *head, size_t size)
{
	memset(head, 0, size);
	return source_read(source, 0, head, min_u64(source->size, size));
}

#define MAGIC(bytes, what)                     \
	{                                      \
		bytes, sizeof(bytes) - 1, what \
	}
#define PICKLE "a Python pickle"

/* Kinds of file that are often given by mistake. */
static const struct {
	const char *magic;
	size_t size;
	const char *what;
} formats[] = {
	MAGIC("version https://git-lfs", "a Git LFS pointer (\"git lfs pull\" fetches the file)"),
	MAGIC("/annex/objects/", "a git-annex pointer (\"git annex get\" fetches the file)"),
	MAGIC("PK\x03\x04", "a zip archive (such as a PyTorch pickle or an .npz)"),
	MAGIC("\x80\x02", PICKLE),
	MAGIC("\x80\x03", PICKLE),
	MAGIC("\x80\x04", PICKLE),
	MAGIC("\x80\x05", PICKLE),
	MAGIC("\x93NUMPY", "a NumPy .npy file"),
	MAGIC("\x03\x02\x23\x07", "a SPIR-V module"),
	MAGIC("GGUF", "a GGUF file"),
	MAGIC("\x89HDF", "an HDF5 file"),
	MAGIC("\x89PNG", "a PNG image"),
	MAGIC("\xff\xd8\xff", "a JPEG image"),
	MAGIC("\x1f\x8b", "gzip-compressed data"),
	MAGIC("\xff\xfe", "UTF-16 text"),
	MAGIC("\xfe\xff", "UTF-16 text"),
	MAGIC("{\0", "UTF-16 text"),
	MAGIC("; SPIR-V", "SPIR-V assembly text (spirv-as assembles it)"),
};

static bool is_text(const char *head, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if ((unsigned char)head[i] < ' ' && (head[i] < '\t' || head[i] > '\r'))
			return false;
	return true;
}

/* @head holds SNIFF_SIZE bytes and a NUL, of which @size came from the file. */
static struct phrase sniff(const char *head, size_t size)
{
	struct phrase bytes = { "" };

	if (!size)
		return phrase("an empty file");
	if (size > 9 && !memcmp(head + 4, "\0\0\0\0{", 5))
		return phrase("a safetensors file");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		if (size >= formats[i].size && !memcmp(head, formats[i].magic, formats[i].size))
			return phrase("%s", formats[i].what);
	if (is_text(head, size)) {
		if (strstr(head, "#version") || strstr(head, "void main"))
			return phrase("GLSL source text (glslangValidator -V compiles it)");
		head += strspn(head, " \t\r\n");
		if (!*head)
			return phrase("only white space");
		return phrase("text that begins %s", quote_bytes(head, strcspn(head, "\r\n")).text);
	}
	for (size_t i = 0; i < size && i < 8; i++)
		phrase_list_add(&bytes, phrase("0x%02x", (unsigned char)head[i]).text);
	return phrase("data that begins %s", bytes.text);
}

void source_explain(const struct source *source, const char *expected)
{
	char head[SNIFF_SIZE + 1] = "";

	if (source_peek(source, head, SNIFF_SIZE) == 0)
		error_set("found %s, expected %s",
			  sniff(head, min_u64(source->size, SNIFF_SIZE)).text, expected);
}
