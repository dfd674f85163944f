// SPDX-License-Identifier: MIT
/* Makes key files, and reads them. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/error.h"
#include "lib/io/key.h"

/* The file is one line: this, a space, and the key in hexadecimal. */
#define TAG "weir-key-1"
#define N_DIGITS (2 * sizeof(struct io_key))
#define MAX_FILE_SIZE 1024

#define UTF8_MARK "\xef\xbb\xbf"
#define UTF16_LE_MARK "\xff\xfe"
#define UTF16_BE_MARK "\xfe\xff"

void io_key_wipe(struct io_key *key)
{
	explicit_bzero(key, sizeof(*key));
}

static int write_key(int fd, const struct io_key *key)
{
	char line[sizeof(TAG " \n") + N_DIGITS];
	char *end = stpcpy(line, TAG " ");
	ssize_t n;

	for (size_t i = 0; i < sizeof(key->bytes); i++)
		end += sprintf(end, "%02x", key->bytes[i]);
	*end++ = '\n';
	n = write(fd, line, end - line);
	explicit_bzero(line, sizeof(line));
	if (n < 0)
		return -errno;
	if (n < end - line)
		return -ENOSPC;
	if (fchmod(fd, 0600) < 0 || fsync(fd) < 0)
		return -errno;
	return 0;
}

int io_key_generate(const char *path)
{
	struct io_key key;
	int fd, r;

	if (getentropy(key.bytes, sizeof(key.bytes)) < 0)
		return fail_errno("cannot get random bytes");
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	r = fd < 0 ? -errno : write_key(fd, &key);
	io_key_wipe(&key);
	if (fd >= 0) {
		close(fd);
		if (r < 0)
			unlink(path);
	}
	return r < 0 ? fail_system(r, "cannot create the key file '%s'", path) : 0;
}

static bool take_prefix(const char **text, const char *prefix)
{
	if (strncmp(*text, prefix, strlen(prefix)) != 0)
		return false;
	*text += strlen(prefix);
	return true;
}

static const char *skip_space(const char *text)
{
	return text + strspn(text, " \t\r\n");
}

/*
 * Forgives what editors and pasting add: a byte-order mark, white space and
 * capitals.  A message never quotes the text, which is secret.
 */
static int parse_key(const char *text, struct io_key *key)
{
	size_t n_digits;

	if (take_prefix(&text, UTF16_LE_MARK) || take_prefix(&text, UTF16_BE_MARK))
		return fail(-EINVAL, "it is UTF-16 text: save it as UTF-8");
	take_prefix(&text, UTF8_MARK);
	text = skip_space(text);
	if (!*text)
		return fail(-EINVAL, "it has no text: make one with 'weir keygen'");
	if (!take_prefix(&text, TAG) || (*text && skip_space(text) == text))
		return fail(-EINVAL,
			    "it does not begin with '" TAG " ': make one with 'weir keygen'");

	text = skip_space(text);
	n_digits = strspn(text, "0123456789abcdefABCDEF");
	if (n_digits < N_DIGITS && *skip_space(text + n_digits))
		return fail(-EINVAL, "character %zu of its key is not a hexadecimal digit",
			    n_digits + 1);
	if (n_digits != N_DIGITS)
		return fail(-EINVAL, "its key has %zu digits, not %zu", n_digits, N_DIGITS);
	if (*skip_space(text + n_digits))
		return fail(-EINVAL, "other text follows its key");

	for (size_t i = 0; i < sizeof(key->bytes); i++) {
		char pair[] = { text[2 * i], text[2 * i + 1], '\0' };

		key->bytes[i] = strtoul(pair, NULL, 16);
		explicit_bzero(pair, sizeof(pair));
	}
	return 0;
}

static int read_key(int fd, const char *path, struct io_key *key)
{
	char text[MAX_FILE_SIZE + 2] = "";
	const ssize_t size = read(fd, text, MAX_FILE_SIZE + 1);
	int r;

	if (size < 0)
		return fail_errno("cannot read the key file '%s'", path);
	r = parse_key(text, key);
	explicit_bzero(text, sizeof(text));
	if (r == 0 && size > MAX_FILE_SIZE)
		r = fail(-EINVAL, "it has more than %d bytes", MAX_FILE_SIZE);
	return r < 0 ? fail(r, "'%s' is not a key file: %s", path, error_text()) : 0;
}

static int check_private(int fd, const char *path)
{
	struct stat st;

	if (fstat(fd, &st) < 0)
		return fail_errno("cannot read the key file '%s'", path);
	if (st.st_mode & (S_IROTH | S_IWOTH))
		return fail(-EACCES, "the key file '%s' is open to every user: chmod it to 600",
			    path);
	return 0;
}

int io_key_load(const char *path, struct io_key *key)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	int r;

	if (fd < 0)
		return fail_errno("cannot open the key file '%s'", path);
	r = read_key(fd, path, key);
	if (r == 0)
		r = check_private(fd, path);
	close(fd);
	return r;
}
