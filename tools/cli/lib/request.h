/* A session's open requests. Its state has their summaries, and the log their commands or diffs. */
#pragma once

#include "tools/cli/lib/cli.h"
#include "tools/cli/lib/output.h"

/* The question to the registry for a call's `request.opened`; and that event in its reply, or NULL.
 */
msg_t request_query(arena_t *arena, const session_t *session, const call_t *call);
const event_t *request_in_reply(const msg_t *reply, const call_t *call);

/* The lines that say more than the summary does: the whole command, the diff or the options. */
str_list_t request_lines(arena_t *arena, const request_opened_event_t *opened);

/* The same from the registry. None if it cannot give them. */
str_list_t request_fetch_lines(cli_t *cli, const session_t *session, const call_t *call);

style_t request_style(const call_t *call, const char *line);

/* Reads what a person typed, which it may cut up and borrow. False if that is no answer. */
bool request_read_answer(const request_opened_event_t *opened, char *line, answer_msg_t *answer);

/* Shows each on stderr, with how to answer it, and gives EXIT_WAITING. */
int request_report(cli_t *cli, const session_t *session);

/* With the reply to an answer: says so if the answer has become a prompt. */
void request_tell_if_late(const msg_t *reply);
