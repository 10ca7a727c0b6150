/* A keeper's parameters. They come in its environment, where a name may repeat, so that the
 * command's own variables cannot affect the keeper, `ps` shows no secret, and a `pkill -f` meant
 * for the command does not match the keeper. Its stdin is the command's. If these change so that an
 * earlier actor's would be misread, change KEEPER_PROGRAM too. */
#pragma once

#include "proto/base/mem.h"

#include <stdio.h>

#define KEEPER_ENV_ARGUMENT "argument=" /* the command's, in order */
#define KEEPER_ENV_VARIABLE "variable=" /* NAME=value */
#define KEEPER_ENV_FOLDER "folder="
#define KEEPER_ENV_UMASK "umask="   /* in octal; the usual one if it is not set */
#define KEEPER_ENV_NOFILE "nofile=" /* the soft limit on open files; likewise */
#define KEEPER_ENV_STREAM "stream=" /* the folder of its protocol stream, if it has one */
#define KEEPER_ENV_NOTIFY "bell="   /* a FIFO; the keeper writes its pid there on a change */
#define KEEPER_ENV_OUTPUT "output=" /* a file, made when there is something to put in it */
#define KEEPER_ENV_ERRORS "errors=" /* likewise for stderr, if that is not to go with stdout */
#define KEEPER_ENV_LIMIT "limit="   /* in milliseconds; 0 for none */
#define KEEPER_ENV_MEMORY "memory=" /* in bytes; the default if it is 0 or not set */

/* The sandbox's. With no mount there is no sandbox. */
#define KEEPER_ENV_MOUNT "mount="     /* bubblewrap's words, in order */
#define KEEPER_ENV_NETWORK "network=" /* a value of network_t; if not set, the command's own */
#define KEEPER_ENV_PEERS "peers="     /* the folder of those that share the network */
#define KEEPER_ENV_PORT "port="       /* to forward to this machine's loopback */
#define KEEPER_ENV_PROXY "proxy="     /* the program */
#define KEEPER_ENV_HOSTS "hosts="     /* its folder */
#define KEEPER_ENV_SYNC "sync="       /* a path that must be on the disk before the command runs */

/* The descriptor of the claim, already locked. */
enum { CLAIM_FD = 3 };

/* All values of one parameter, and then NULL. The caller frees the array. */
NEVER_NULL char **env_values(const char *name);

/* The first, or "". */
NEVER_NULL const char *env_value(const char *name);

/* Adds a string with its NUL to a file of such strings. A failure shows in ferror. */
PRINTF_LIKE(2) void env_write(FILE *file, const char *format, ...);
