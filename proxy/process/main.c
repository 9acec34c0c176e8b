/* The command line. */
#include <getopt.h>
#include <stdarg.h>

#include "config/file.h"
#include "proxy/process/serve.h"

enum { EXIT_USAGE = 2 };

struct command {
    const char *name, *summary, *help;
    const char *short_options;
    const struct option *options;
    /* Returns the configuration that the arguments stand for, or NULL with errors recorded. */
    const struct config_node *(*configure)(struct config *, const struct command *, int, char **);
    bool serves;
};

static _Noreturn __attribute__((format(printf, 2, 3))) void usage_error(const char *command,
                                                                        const char *format, ...)
{
    va_list arguments;

    fputs("ringway: ", stderr);
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fprintf(stderr, "\nTry 'ringway %s%s--help'.\n", command, *command ? " " : "");
    exit(EXIT_USAGE);
}

/* Returns the next option, or 0 after the last. Help and mistakes end the program. */
static int next_option(const struct command *command, int argc, char **argv)
{
    int option = getopt_long(argc, argv, command->short_options, command->options, NULL);

    if (option == 'h') {
        fputs(command->help, stdout);
        exit(EXIT_SUCCESS);
    }
    if (option == ':')
        usage_error(command->name, "%s needs a value", argv[optind - 1]);
    if (option == '?')
        usage_error(command->name, "unknown option %s", argv[optind - 1]);
    return MAX(option, 0);
}

static const struct config_node *from_file(struct config *config, const struct command *command,
                                           int argc, char **argv)
{
    const char *path = NULL;

    for (int option; (option = next_option(command, argc, argv)); path = optarg)
        if (option != 'c' || path)
            usage_error(command->name, "expected one file, as -c FILE, but found '%s'", optarg);
    if (!path)
        usage_error(command->name, "name the configuration with -c FILE");
    return config_read_file(config, path);
}

static struct config_node *list_of(struct config *config, const struct config_node *item)
{
    struct config_node *list = config_collection(config, item->at, CONFIG_LIST);

    config_list_add(config, list, item);
    return list;
}

static const struct config_node *
from_arguments(struct config *config, const struct command *command, int argc, char **argv)
{
    const struct config_position at = {.file = "ringway"};
    struct config_node *root = config_collection(config, at, CONFIG_MAP);
    struct config_node *site = config_collection(config, at, CONFIG_MAP);
    struct config_node *route = config_collection(config, at, CONFIG_MAP);
    struct config_node *listen = config_collection(config, at, CONFIG_LIST);
    struct config_node *servers = config_collection(config, at, CONFIG_LIST);

    for (int option, last = 0; (option = next_option(command, argc, argv)); last = option) {
        const struct config_node *value = config_scalar(config, at, optarg);
        const char *key = option == 'w' ? "workers" : "access_log";

        if (option == 1 && last == 't') /* a bare word continues --to */
            option = last;
        if (option == 'l' || option == 't')
            config_list_add(config, option == 'l' ? listen : servers, value);
        else if (option == 1 || config_get(root, key))
            usage_error(command->name, "unexpected argument '%s'", optarg);
        else
            config_map_add(config, root, key, value);
    }
    if (!listen->count || !servers->count)
        usage_error(command->name, "both --listen and --to are needed");
    config_map_add(config, route, "prefix", config_scalar(config, at, "/"));
    config_map_add(config, route, "proxy", servers);
    config_map_add(config, site, "listen", listen);
    config_map_add(config, site, "routes", list_of(config, route));
    config_map_add(config, root, "sites", list_of(config, site));
    return root;
}

static const struct option file_options[] = {
    {"config", required_argument, NULL, 'c'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static const struct option proxy_options[] = {
    {"listen", required_argument, NULL, 'l'},  {"to", required_argument, NULL, 't'},
    {"workers", required_argument, NULL, 'w'}, {"access-log", required_argument, NULL, 'a'},
    {"help", no_argument, NULL, 'h'},          {0},
};

static const struct command commands[] = {
    {
        "run",
        "Serve a configuration file",
        "Usage: ringway run -c FILE\n\n"
        "Serves the configuration, in the foreground. SIGTERM or Ctrl-C lets open\n"
        "requests finish, and a second one stops at once.\n\n"
        "  -c, --config FILE  the configuration, in YAML\n\n"
        "A first configuration:\n\n"
        "  sites:\n"
        "    - listen: http://127.0.0.1:8080\n"
        "      routes:\n"
        "        - {prefix: /, proxy: 127.0.0.1:3000}\n",
        "-:c:h",
        file_options,
        from_file,
        true,
    },
    {
        "check",
        "Validate a configuration file",
        "Usage: ringway check -c FILE\n\n"
        "Prints every error as FILE:LINE:COLUMN: cause, and exits with 1 if there is\n"
        "any. It binds no port and creates no file.\n\n"
        "  -c, --config FILE  the configuration, in YAML\n",
        "-:c:h",
        file_options,
        from_file,
        false,
    },
    {
        "proxy",
        "Pass one address to some backends, with no file",
        "Usage: ringway proxy --listen URL --to ADDRESS...\n\n"
        "Passes every request to the backends, in turn.\n\n"
        "  -l, --listen URL       http://HOST:PORT, http://:PORT for every address, or\n"
        "                         unix:PATH; may be repeated\n"
        "  -t, --to ADDRESS...    HOST:PORT or unix:PATH\n"
        "      --workers N        threads (default: one for each usable core)\n"
        "      --access-log PATH  a file, stdout (the default), stderr or off\n\n"
        "Example:\n\n"
        "  ringway proxy --listen http://:8080 --to 127.0.0.1:3000 127.0.0.1:3001\n",
        "-:l:t:h",
        proxy_options,
        from_arguments,
        true,
    },
};

static void print_overview(FILE *to)
{
    fputs("Usage: ringway COMMAND [OPTION]...\n\nA reverse proxy on io_uring.\n\n", to);
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++)
        fprintf(to, "  %-7s%s\n", commands[i].name, commands[i].summary);
    fputs("\n'ringway COMMAND --help' says more, and 'ringway --version' prints the version.\n",
          to);
}

static int execute(const struct command *command, int argc, char **argv)
{
    static struct config config;
    const struct config_node *root = command->configure(&config, command, argc, argv);
    struct snapshot snapshot = root ? snapshot_compile(&config, root) : (struct snapshot){0};
    int status = EXIT_SUCCESS;

    config_report(&config, stderr);
    if (!root || config.errors) {
        status = command->configure == from_arguments ? EXIT_USAGE : EXIT_FAILURE;
    } else if (!command->serves) {
        printf("%s: ok\n", root->at.file);
    } else if (!serve(&config, &snapshot)) {
        config_report(&config, stderr);
        status = EXIT_FAILURE;
    }
    log_files_close();
    config_free(&config);
    return status;
}

int main(int argc, char **argv)
{
    struct config_guess guess = {.word = argv[1]};

    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
        strcmp(argv[1], "help") == 0) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("ringway " RINGWAY_VERSION);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(commands); i++) {
        if (strcmp(argv[1], commands[i].name) == 0)
            return execute(&commands[i], argc - 1, argv + 1);
        config_guess_offer(&guess, commands[i].name);
    }
    if (guess.best)
        usage_error("", "unknown command '%s'; did you mean '%s'?", argv[1], guess.best);
    usage_error("", "unknown command '%s'", argv[1]);
}
