// SPDX-License-Identifier: MIT
/* weir-daemon: reads the command line, and starts serving on sockets or on stdin and stdout. */
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tools/daemon/log.h"
#include "tools/daemon/session.h"
#include "tools/daemon/supervisor.h"
#include "tools/daemon/validate.h"

#define EXIT_USAGE 2
#define HOUR 3600
#define YEAR (365 * 24 * HOUR)

static const char usage[] =
	"Usage: weir-daemon [--listen ADDRESS]... [--key FILE] [--cache DIR] [LIMIT]...\n"
	"       weir-daemon --stdio [--cache DIR] [LIMIT]...\n"
	"Serves this machine's devices to weir programs elsewhere.\n"
	"\n"
	"  --listen unix:PATH           a socket of mode 0660 (default: unix:" WEIR_WIRE_SOCKET
	")\n"
	"  --listen tcp://ADDRESS:PORT  TLS 1.3; needs --key (default port: " WEIR_WIRE_PORT ")\n"
	"  --key FILE                   the key, from 'weir keygen'\n"
	"  --stdio                      one client on stdin and stdout, as ssh:// runs it\n"
	"  --cache DIR                  keep weights and modules there (default: none, or\n"
	"                               with --stdio $XDG_CACHE_HOME/weir/daemon)\n"
	"  -h, --help                   show this help\n"
	"  --version                    show the version\n"
	"\n"
	"Limits.  A SIZE is in bytes, or ends in K, M or G.\n"
	"  --max-clients N              served at a time (default: 16)\n"
	"  --max-memory SIZE            of each client's objects (default: half the device's)\n"
	"  --max-objects N              of each client (default: 262144)\n"
	"  --max-queued SIZE            of each client's unfinished work and data (default: 32M)\n"
	"  --max-session-time SECONDS   that a client may stay (default: no limit)\n"
	"  --max-batch-time SECONDS     that one batch of its work may take (default: no limit)\n"
	"  --cache-size SIZE            of the whole cache; 0 turns it off (default: 1G)\n"
	"  --handshake-timeout SECONDS  until a client must have shaken hands (default: 10)\n";

enum {
	OPT_LISTEN = 256,
	OPT_KEY,
	OPT_STDIO,
	OPT_VERSION,
	OPT_MAX_CLIENTS,
	OPT_MAX_MEMORY,
	OPT_MAX_OBJECTS,
	OPT_MAX_QUEUED,
	OPT_MAX_SESSION_TIME,
	OPT_MAX_BATCH_TIME,
	OPT_CACHE,
	OPT_CACHE_SIZE,
	OPT_HANDSHAKE_TIMEOUT,
};

static const struct option options[] = {
	{ "listen", required_argument, NULL, OPT_LISTEN },
	{ "key", required_argument, NULL, OPT_KEY },
	{ "stdio", no_argument, NULL, OPT_STDIO },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, OPT_VERSION },
	{ "max-clients", required_argument, NULL, OPT_MAX_CLIENTS },
	{ "max-memory", required_argument, NULL, OPT_MAX_MEMORY },
	{ "max-objects", required_argument, NULL, OPT_MAX_OBJECTS },
	{ "max-queued", required_argument, NULL, OPT_MAX_QUEUED },
	{ "max-session-time", required_argument, NULL, OPT_MAX_SESSION_TIME },
	{ "max-batch-time", required_argument, NULL, OPT_MAX_BATCH_TIME },
	{ "cache", required_argument, NULL, OPT_CACHE },
	{ "cache-size", required_argument, NULL, OPT_CACHE_SIZE },
	{ "handshake-timeout", required_argument, NULL, OPT_HANDSHAKE_TIMEOUT },
	{ 0 },
};

struct command_line {
	struct settings settings;
	struct io_address addresses[MAX_LISTENERS];
	size_t n_addresses;
	const char *key_file;
	bool stdio;
};

static __attribute__((noreturn)) void refuse_usage(void)
{
	fputs("Try 'weir-daemon --help'.\n", stderr);
	exit(EXIT_USAGE);
}

#define wrong_usage(...) (log_line(__VA_ARGS__), refuse_usage())

static __attribute__((noreturn)) void exit_after_output(void)
{
	exit(fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* What the text after a number multiplies it by; 0 if that is no unit. */
static uint64_t unit_of(const char *suffix)
{
	if (!*suffix)
		return 1;
	if (!strcmp(suffix, "K"))
		return KiB;
	if (!strcmp(suffix, "M"))
		return MiB;
	return strcmp(suffix, "G") ? 0 : KiB * MiB;
}

static uint64_t parse_number(const char *option, uint64_t least, uint64_t most)
{
	char *suffix;
	const uint64_t value = strtoull(optarg, &suffix, 10), unit = unit_of(suffix);

	if (*optarg < '0' || *optarg > '9' || !unit || value > most / unit || value * unit < least)
		wrong_usage("--%s takes a number from %" PRIu64 " to %" PRIu64 ", not '%s'", option,
			    least, most, optarg);
	return value * unit;
}

static int64_t parse_seconds(const char *option, int most)
{
	char *end;
	const double seconds = strtod(optarg, &end);

	if (*end || !(seconds >= 0.001 && seconds <= most))
		wrong_usage("--%s takes seconds, from 0.001 to %d, not '%s'", option, most, optarg);
	return (int64_t)(seconds * SEC);
}

static void parse_address(struct command_line *line, const char *text)
{
	struct io_address *address = &line->addresses[line->n_addresses];

	if (line->n_addresses++ == MAX_LISTENERS)
		wrong_usage("--listen may be given %d times at most", MAX_LISTENERS);
	if (io_scheme_of(text) != IO_UNIX && io_scheme_of(text) != IO_TCP)
		wrong_usage("--listen takes unix:PATH or tcp://ADDRESS:PORT, not '%s'", text);
	if (io_address_parse(text, address) < 0)
		wrong_usage("--listen %s: %s", text, error_text());
}

static void parse_option(struct command_line *line, int option, const char *name)
{
	struct settings *settings = &line->settings;

	switch (option) {
	case OPT_LISTEN:
		parse_address(line, optarg);
		break;
	case OPT_KEY:
		line->key_file = optarg;
		break;
	case OPT_STDIO:
		line->stdio = true;
		break;
	case OPT_MAX_CLIENTS:
		settings->max_clients = (uint32_t)parse_number(name, 1, 256);
		break;
	case OPT_MAX_MEMORY:
		settings->max_memory = parse_number(name, 64 * KiB, INT64_MAX);
		break;
	case OPT_MAX_OBJECTS:
		settings->max_objects = (uint32_t)parse_number(name, 2, 1 << 24);
		break;
	case OPT_MAX_QUEUED:
		settings->max_queued = (uint32_t)parse_number(name, WEIR_WIRE_MIN_WINDOW, 1 << 30);
		break;
	case OPT_HANDSHAKE_TIMEOUT:
		settings->handshake_ns = parse_seconds(name, HOUR);
		break;
	case OPT_MAX_SESSION_TIME:
		settings->max_session_ns = parse_seconds(name, YEAR);
		break;
	case OPT_MAX_BATCH_TIME:
		settings->max_batch_ns = parse_seconds(name, YEAR);
		break;
	case OPT_CACHE:
		settings->cache = optarg;
		break;
	case OPT_CACHE_SIZE:
		settings->cache_size = parse_number(name, 0, INT64_MAX);
		break;
	case OPT_VERSION:
		printf("weir-daemon %s\n", weir_version());
		exit_after_output();
	case 'h':
		fputs(usage, stdout);
		exit_after_output();
	default:
		refuse_usage();
	}
}

static void parse(struct command_line *line, int argc, char **argv)
{
	int option, index = 0;

	while ((option = getopt_long(argc, argv, "h", options, &index)) != -1)
		parse_option(line, option, options[index].name);
	if (optind < argc)
		wrong_usage("unexpected argument '%s'", argv[optind]);
	if (line->stdio && (line->n_addresses || line->key_file))
		wrong_usage("--stdio goes with neither --listen nor --key");
	for (size_t i = 0; i < line->n_addresses; i++) {
		if (line->addresses[i].scheme == IO_TCP && !line->key_file)
			wrong_usage("will not listen on TCP without --key: see 'weir keygen'");
	}
}

/* Moves the link off the standard descriptors, where a driver's stray printf would corrupt it. */
static int serve_stdio(struct settings *settings)
{
	const struct listeners none = { 0 };
	const struct peer peer = {
		.in = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1),
		.out = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1),
		.user = getuid(),
		.name = "the client",
	};

	if (isatty(peer.in))
		wrong_usage("--stdio is for a weir program to talk to, not a terminal");
	if (peer.in < 0 || peer.out < 0 || dup2(STDERR_FILENO, STDIN_FILENO) < 0 ||
	    dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		return fail_errno("cannot use stdin, stdout and stderr");
	io_set_nonblocking(peer.in);
	io_set_nonblocking(peer.out);
	return supervise(settings, &none, &peer);
}

static int open_listeners(struct command_line *line, struct listeners *listeners)
{
	int r = listeners_inherit(listeners);

	for (size_t i = 0; r == 0 && i < listeners->count; i++) {
		if (listeners->at[i].secure && !line->key_file)
			r = fail(-EINVAL, "will not serve an inherited TCP socket without --key");
	}
	if (r == 0 && line->key_file)
		r = io_link_probe_tls();
	if (r == 0 && line->key_file)
		r = io_key_load(line->key_file, &line->settings.key);
	if (!listeners->count && !line->n_addresses)
		parse_address(line, "unix:");
	for (size_t i = 0; r == 0 && i < line->n_addresses; i++)
		r = listeners_add(listeners, &line->addresses[i]);
	return r;
}

static int serve_sockets(struct command_line *line)
{
	struct listeners listeners = { 0 };
	int r = open_listeners(line, &listeners);

	if (r == 0)
		r = supervise(&line->settings, &listeners, NULL);
	listeners_close(&listeners);
	return r;
}

/* ssh:// gives no options, which an older daemon would refuse. */
static const char *default_cache(void)
{
	const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
	static char path[PATH_MAX];

	if (base && *base == '/')
		snprintf(path, sizeof(path), "%s/weir/daemon", base);
	else if (home && *home == '/')
		snprintf(path, sizeof(path), "%s/.cache/weir/daemon", home);
	return *path ? path : NULL;
}

/* A folder that was asked for must be usable.  The default one is made when a client wants it. */
static int prepare_cache(struct command_line *line)
{
	struct settings *settings = &line->settings;
	int fd;

	if (!settings->cache_size || !settings->cache) {
		settings->cache = settings->cache_size && line->stdio ? default_cache() : NULL;
		return 0;
	}
	fd = cache_open_folder(settings->cache);
	if (fd < 0)
		return fd;
	close(fd);
	return 0;
}

static void prepare_process(void)
{
	const char *device = getenv("WEIR_DEVICE");
	struct rlimit files;

	/* If stderr were closed, a client's socket could take its number, and get the log. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
			exit(EXIT_FAILURE);
	}
	/* A shell that is set up for clients must not make the daemon its own client. */
	if (device && !session_offers(device))
		unsetenv("WEIR_DEVICE");
	/* A limit on the size of files is to fail an entry of the cache, and not the worker. */
	signal(SIGXFSZ, SIG_IGN);
	/* Each busy stream takes a descriptor or two. */
	if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

int main(int argc, char **argv)
{
	static struct command_line line = {
		.settings = {
			.max_clients = 16,
			.handshake_ns = 10 * SEC,
			.max_objects = 1 << 18,
			.max_queued = 32 * MiB,
			.cache_size = KiB * MiB,
		},
	};
	int r;

	parse(&line, argc, argv);
	prepare_process();
	line.settings.validator = validator_find();
	if (!line.settings.validator)
		log_line(
			"warning: spirv-val is not installed (Debian: spirv-tools), so kernels reach "
			"the driver without validation");
	r = prepare_cache(&line);
	if (r == 0)
		r = line.stdio ? serve_stdio(&line.settings) : serve_sockets(&line);
	if (r == 0)
		return EXIT_SUCCESS;
	log_line("%s", error_text());
	return EXIT_FAILURE;
}
