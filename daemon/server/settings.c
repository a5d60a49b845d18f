#include "daemon/server/settings.h"

#include <getopt.h>
#include <limits.h>

#include "base/parse.h"
#include "base/suggest.h"
#include "daemon/config/config.h"
#include "wire/address.h"

#define DEFAULT_CONFIG SYSCONFDIR "/threadperf/threadperf.conf"
#define DEFAULT_STATE_DIRECTORY LOCALSTATEDIR "/lib/threadperf"

const char settings_help[] =
        "Usage: threadperfd [OPTION...]\n\n"
        "Counts for named threads, and answers perfctl. Stays in the foreground.\n\n"
        "Options:\n"
        "      --config FILE       default: " DEFAULT_CONFIG "\n"
        "      --socket PATH       default: " DEFAULT_SOCKET "\n"
        "      --state-dir DIR     default: " DEFAULT_STATE_DIRECTORY "\n"
        "      --engine ENGINE     auto, bpf or fd; overrides the config\n"
        "      --check-config      check the config and exit\n"
        "      --private FD        serve only this connected socket, with no config or state\n"
        "  -h, --help              show this help\n"
        "  -V, --version           show the version\n\n"
        "SIGHUP reloads the config. See threadperfd(8).\n";

static const struct option options[] = {
        { "config", required_argument, NULL, 'c' },
        { "socket", required_argument, NULL, 's' },
        { "state-dir", required_argument, NULL, 'd' },
        { "engine", required_argument, NULL, 'e' },
        { "check-config", no_argument, NULL, 'k' },
        { "private", required_argument, NULL, 'p' },
        { "help", no_argument, NULL, 'h' },
        { "version", no_argument, NULL, 'V' },
        { 0 },
};

static int refuse(const char *problem, const char *word, struct error *error)
{
        error_set(error, -EINVAL, "%s '%s'", problem, word);
        return error_remedy(error, -EINVAL, "see 'threadperfd --help'");
}

static int refuse_unknown(const char *word, struct error *error)
{
        if (!startswith(word, "--"))
                return refuse("unknown option", (char[]){ '-', (char) optopt, '\0' }, error);

        struct suggestion suggestion = { .typed = word };
        for (const struct option *option = options; option->name; option++) {
                char known[SUGGESTION_SIZE] = "--";
                strncat(known, option->name, sizeof(known) - sizeof("--"));
                suggest_consider(&suggestion, known);
        }
        return suggest_remedy(&suggestion, error, refuse("unknown option", word, error));
}

static int take_option(int option, const char *word, struct settings *settings, struct error *error)
{
        uint64_t fd;

        switch (option) {
        case 'c':
                settings->config_path = optarg;
                settings->config_given = true;
                return 0;
        case 's':
                settings->socket_path = optarg;
                return 0;
        case 'd':
                settings->state_directory = optarg;
                return 0;
        case 'e':
                settings->engine_given = true;
                return engine_kind_from_name(optarg, &settings->engine, error);
        case 'p':
                if (parse_unsigned(optarg, INT_MAX, &fd, error) < 0)
                        return error_prefix(error, -EINVAL, "--private");
                settings->private_fd = (int) fd;
                return 0;
        case 'k':
                settings->action = ACTION_CHECK_CONFIG;
                return 0;
        case 'h':
                settings->action = ACTION_HELP;
                return 0;
        case 'V':
                settings->action = ACTION_VERSION;
                return 0;
        case ':':
                return refuse("a value must follow", word, error);
        default:
                return refuse_unknown(word, error);
        }
}

int settings_parse(int argc, char **argv, struct settings *ret, struct error *error)
{
        *ret = (struct settings){
                .config_path = DEFAULT_CONFIG,
                .socket_path = DEFAULT_SOCKET,
                .state_directory = DEFAULT_STATE_DIRECTORY,
                .private_fd = -1,
        };

        for (int option; (option = getopt_long(argc, argv, ":hV", options, NULL)) >= 0;) {
                int r = take_option(option, argv[optind - 1], ret, error);
                if (r < 0)
                        return r;
        }
        return optind < argc ? refuse("unexpected argument", argv[optind], error) : 0;
}
