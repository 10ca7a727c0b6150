/* What a keeper is to run, and what became of it. Nothing here touches the machine. */
#pragma once

#include "proto/wire/types.h"
#include "store/process/claim.h"

/* The sandbox of a command, which cannot be one that `streams`. The mounts must have `--dev /dev`
 * and `--proc /proc`, and at most BUBBLEWRAP_MOUNT_WORD_COUNT_MAX words. The keeper adds what every
 * one has: its namespaces, no capabilities, and the limits on system calls, sockets and signals. */
typedef struct {
    str_list_t mounts;  /* bubblewrap's options for all of the file system; none for no sandbox */
    network_t network;  /* none for a network of the command's own, with only loopback */
    const char *peers;  /* a folder; commands that name it share a network, in `ask` and `off` */
    int64_list_t ports; /* of this machine's loopback, to be reachable on that network's */
    str_list_t synced;  /* files and folders that must be on the disk before the command runs */
} sandbox_spec_t;

typedef struct {
    str_list_t argv; /* a bare name is looked for on the PATH of `env`, then on DEFAULT_PATH */
    str_list_t env;
    const char *folder;
    maybe_t umask;  /* the client's; else the usual one */
    int64_t nofile; /* likewise, the soft limit on open files */
    bytes_t input;
    const char *output; /* the file for stdout and stderr; it is not made if there are none */
    const char *errors; /* optional, outside the sandbox: another file, for stderr */
    int64_t limit_ms;   /* 0 for none */
    int64_t memory_max; /* bytes for its processes together; 0 for the default */
    bool streams; /* it speaks a protocol on stdin and stdout, and has no `input` or `output` */
    sandbox_spec_t sandbox;
} command_spec_t;

/* For an MCP server or a hosted agent, whose own `env` goes before the prompt's. It borrows. */
command_spec_t command_spec_of_server(arena_t *arena, const server_t *server, const char *folder,
                                      const secrets_t *secrets);

/* Adds NAME=value, borrowed, unless that name is set already. */
void command_spec_default(command_spec_t *self, const char *variable, arena_t *arena);

/* Gives the command the umask, the limits on open files and memory, and the environment of the
 * prompt's client, with PWD set to `folder`. Variables that are set already keep their values. */
void command_spec_inherit(command_spec_t *self, const secrets_t *secrets, arena_t *arena);

/* The command has ended, though its keeper may be staying for strays. */
bool claim_has_ended(const claim_t *claim);

bool claim_failed_to_start(const claim_t *claim);
bool claim_succeeded(const claim_t *claim);

/* The exit status as a shell gives it: for a signal, this plus its number. */
enum { SIGNALLED_EXIT = 128 };
maybe_t claim_exit(const claim_t *claim);

/* Why the keeper killed its processes, to follow "was killed": "for passing the memory limit of
 * 8G". For a claim with `memory_passed`. */
NEVER_NULL const char *claim_memory_cause(const claim_t *claim, arena_t *arena);

/* How it ended, to follow "The command": "exited with status 3". `self` may be NULL unless it
 * failed to start. */
NEVER_NULL const char *command_spec_outcome(const command_spec_t *self, const claim_t *claim,
                                            arena_t *arena);
