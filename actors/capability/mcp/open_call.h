/* The state of a call, which call.c shares with forms/call_forms.c. */
#pragma once

#include "actors/capability/mcp/forms/interview.h"
#include "actors/capability/mcp/mcp.h"

/* `id` is 0 between rounds. `state` and `responses`, the members of `inputResponses`, go with the
 * next. `settled` has the ids of the forms that a legacy server has been answered, and the last of
 * them got `reply` in the message with that number. `retracted` has the ids of those that the
 * server has taken back. */
#define SENT_FIELDS(F, KEYED)                                                                      \
    F(str, call, REQUIRED)                                                                         \
    KEYED(str, connection, "link", REQUIRED)                                                       \
    F(int64, id, REQUIRED)                                                                         \
    F(str, name, REQUIRED)                                                                         \
    F(str, state, OPTIONAL)                                                                        \
    F(str_list, headers, OPTIONAL)                                                                 \
    F(str, cursor, OPTIONAL)                                                                       \
    F(interview, interview, OPTIONAL)                                                              \
    F(str_list, responses, OPTIONAL)                                                               \
    F(str_list, settled, OPTIONAL)                                                                 \
    F(str, reply, OPTIONAL)                                                                        \
    F(int64, reply_number, OPTIONAL)                                                               \
    F(str_list, retracted, OPTIONAL)
typedef struct {
    SENT_FIELDS(AS_MEMBER, AS_KEYED_MEMBER)
} sent_t;

/* The call in progress. It lives in its job's arena. */
typedef struct open_call {
    session_servers_t *servers;
    job_t *job;
    server_slot_t *slot;
    connection_t *conn; /* NULL until the call is sent, and between rounds */
    sent_t sent;
    bool resumed;
    bool over;
    int round_count; /* since a person last answered */
    alarm_t limit;

    bool unattended;
    call_t question; /* the latest that the log has */
    request_t report;
} open_call_t;
