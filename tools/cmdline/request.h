/* A session's open requests, as the command line prints them. */
#pragma once

#include "tools/client/requests.h"
#include "tools/cmdline/cli.h"
#include "tools/cmdline/output.h"

typedef struct {
    str_list_t lines;     /* its request_lines; none if the registry cannot give them */
    const char *answers;  /* the valid ones, for a line of usage */
    choice_list_t grants; /* those of them that add rules */
} request_view_t;

request_view_t request_fetch(cli_t *cli, const session_t *session, const call_t *call);

/* The `request.opened` with this id, whether or not it has closed. NULL if there is none. */
int request_find(cli_t *cli, const session_t *session, const char *id,
                 const request_opened_event_t **opened);

style_t request_style(const call_t *call, const char *line);

/* Shows each open request on stderr, with how to answer it, and gives EXIT_WAITING. */
int request_report(cli_t *cli, const session_t *session);
