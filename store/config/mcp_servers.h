/* Lists of MCP servers, as the config and clients give them. */
#pragma once

#include "store/config/config.h"

enum { SERVER_COUNT_MAX = 100 };

/* How ${NAME} is expanded, and the variables that have been met. One that is not set is empty. */
typedef struct {
    const str_list_t *env; /* NULL for this process's */
    bool bare;             /* $NAME at the start of a word counts too */
    bool defaults;         /* and so does ${NAME:-default} */
    str_list_t names;
    str_list_t unset; /* those of them that have no value and no default */
} expansion_t;

NEVER_NULL const char *servers_expand_text(arena_t *arena, const char *text, expansion_t *how);

/* The same for what follows `joint` in NAME=value or Name: value. */
NEVER_NULL const char *servers_expand_pair(arena_t *arena, const char *pair, const char *joint,
                                           expansion_t *how);

/* Expands ${NAME}, and $NAME at the start of a word, from this process's environment, in what
 * follows `joint`. Any other $ stays, since a password may have one. Each NAME is added to `names`,
 * unless that is NULL. */
NEVER_NULL const char *servers_expand(arena_t *arena, const char *pair, const char *joint,
                                      str_list_t *names);

/* Expands the client's id and secret. One that comes out empty is left out. */
oauth_t servers_expand_oauth(arena_t *arena, oauth_t oauth, expansion_t *how);

/* The config's servers, with the values of their `env`, headers and `oauth` expanded. */
server_list_t servers_of_config(arena_t *arena, const config_t *config);
server_t servers_of_entry(arena_t *arena, const config_program_t *entry);

/* Validates a list. An error names the server and the cause, and quotes no value. */
int servers_check(arena_t *arena, const server_list_t *servers, err_t *err);

/* The canonical form of a valid list: servers, variables and headers are sorted by name, and a
 * repeated variable keeps its last value. The result borrows from the list. */
server_list_t servers_normalised(arena_t *arena, const server_list_t *servers);

str_list_t servers_names(arena_t *arena, const server_list_t *servers);

/* How much of the start of a text could be the name of an HTTP header. */
size_t servers_header_name_size(const char *text);

/* Whether it is Name: value, on one line. */
bool servers_is_header(const char *header);
