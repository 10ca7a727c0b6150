/* troupe executor: checks its options, and then becomes the executor's own program. */
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "store/home/remote_keys.h"
#include "store/process/process.h"
#include "tools/cmdline/cli.h"

#include <inttypes.h>

enum { SUFFIX_SIZE = 6 };

static struct {
    const char *endpoint;
    const char *name;
    int64_t capacity;
    const char *key_file;
    const char *host_key;
} given = {.capacity = EXECUTOR_CAPACITY_DEFAULT};

static int option_name(arena_t *arena, const char *value, void *slot, err_t *err)
{
    return name_check_standalone(value, err) == 0 ? option_path(arena, value, slot, err) : -1;
}

static int option_key(arena_t *arena, const char *value, void *slot, err_t *err)
{
    curve_key_t key;
    return key_parse(value, &key, err) == 0 ? option_path(arena, value, slot, err) : -1;
}

static int run(cli_t *cli)
{
    bool remote = given.endpoint && text_starts(given.endpoint, "tcp://");
    if (!remote && !(given.endpoint && text_starts(given.endpoint, "ipc://")))
        return cli_usage(cli, "it needs --connect, with the ipc:// endpoint of `troupe status "
                              "--json` or the tcp:// one of `troupe remote listen`");
    if (remote && bus_check_tcp(given.endpoint, &cli->err) != 0)
        return cli_usage(cli, "--connect: %s", cli->err.text);
    if (remote && !(given.key_file && given.host_key))
        return cli_usage(cli, "tcp:// needs --key and --host-key; see `troupe remote --help`");
    if (!remote && (given.key_file || given.host_key))
        return cli_usage(cli, "--key and --host-key go only with tcp://");

    key_file_t key = {.name = "extra"};
    if (remote && key_file_read(cli->arena, given.key_file, &key, &cli->err) != 0)
        return -1;
    if (!given.name)
        given.name =
            arena_printf(cli->arena, "%s.%s", key.name, hash_random_id(cli->arena, SUFFIX_SIZE));
    const char *program = home_program(cli->arena, &cli->home, NAME_EXECUTOR);
    execl(program, program, OPTION_CONNECT, given.endpoint, given.name,
          arena_printf(cli->arena, "%" PRId64, given.capacity), given.key_file, given.host_key,
          (char *)NULL);
    return err_errno(&cli->err, "cannot run %s", program);
}

const command_t command_executor = {
    .name = "executor",
    .summary = "Run one more executor, for a host here or elsewhere",
    .details = "It starts no host. Ctrl-C lets it finish its model requests; a second ends it.",
    .example = "troupe executor --connect \"$(troupe status --json | jq -r .endpoint)\"",
    .options =
        (const option_t[]){
            {"connect", 0, "ENDPOINT", option_path, &given.endpoint,
             "The host's ipc:// or tcp:// address"},
            {"name", 0, "NAME", option_name, &given.name,
             "It takes over from an earlier one of this name"},
            {"capacity", 0, "N", option_capacity, &given.capacity,
             "How many turns it runs at once"},
            {"key", 0, "FILE", option_path, &given.key_file,
             "For tcp://, the file from `troupe remote key`"},
            {"host-key", 0, "KEY", option_key, &given.host_key,
             "For tcp://, what `troupe remote listen` printed"},
            {0},
        },
    .run = run,
};
