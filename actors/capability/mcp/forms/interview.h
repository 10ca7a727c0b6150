/* The forms of one call: they wait in a queue, and the first is asked a question at a time. The
 * interview is a record, stored with its call, from which any instance can tell what to ask next.
 * There is no I/O here. */
#pragma once

#include "actors/capability/mcp/forms/form.h"

enum { INTERVIEW_FORM_COUNT_MAX = 16 }; /* that wait at once */

/* `ids` and `forms` are the queue, as JSON. An id is that of the server's request, or a key of its
 * `inputRequests`. The rest is of the first form: `content` has the members so far, and `index` is
 * the question that is being asked. `step` counts the call's questions that are over. */
#define INTERVIEW_FIELDS(F)                                                                        \
    F(str_list, ids, OPTIONAL)                                                                     \
    F(str_list, forms, OPTIONAL)                                                                   \
    F(str_list, content, OPTIONAL)                                                                 \
    F(int64, index, OPTIONAL)                                                                      \
    F(str, unfit, OPTIONAL)                                                                        \
    F(int64, step, OPTIONAL)

typedef struct {
    INTERVIEW_FIELDS(AS_MEMBER)
} interview_t;

extern const kind_t kind_interview;

/* Copies a form into the queue. Gives why it cannot be asked, or NULL. */
const char *interview_add(interview_t *self, arena_t *arena, arena_t *scratch, const char *id,
                          json_object *form);

/* Takes a form out of the queue. False if it is not there. */
bool interview_drop(interview_t *self, const char *id);

/* The id of the form that is being asked, or NULL. */
const char *interview_current(const interview_t *self);

/* Its question, with the `step`. The texts are repaired, and the secrets in them masked. */
request_opened_event_t interview_question(const interview_t *self, arena_t *scratch,
                                          const server_t *server, const secrets_t *secrets);

/* Whether a question of the log's is the one that is being asked. */
bool interview_awaits(const interview_t *self, const call_t *question);

/* Takes the answer to that. Once the form is complete or declined, gives its result as JSON, and
 * the caller drops it. Otherwise NULL. */
const char *interview_take(interview_t *self, arena_t *arena, arena_t *scratch, const char *answer);
