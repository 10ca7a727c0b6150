/* A form that a server wants filled in: the params of an `elicitation/create`. Each field is a
 * question, and the text of its answer becomes a value of the field's type. There is no I/O here.
 */
#pragma once

#include "proto/base/json.h"
#include "proto/wire/types.h"

#define METHOD_ELICIT "elicitation/create"

/* The results of a form that is not filled in: it was refused, or the asking was cut short. */
#define FORM_DECLINED "{\"action\":\"decline\"}"
#define FORM_CANCELLED "{\"action\":\"cancel\"}"

/* The answer that gives a field its default, or leaves out one that has none. */
#define FORM_SKIP "skip"

enum { FORM_SIZE_MAX = 256 * KIB, FORM_FIELD_COUNT_MAX = 64 };

/* Why troupe cannot ask this form, or NULL. The other functions take only a form that it can. */
const char *form_check(arena_t *arena, json_object *form);

/* A form with no fields has one question: whether to accept it. */
size_t form_question_count(json_object *form);

/* Its texts are the server's, neither repaired nor masked. `unfit` is why the last answer to this
 * question was not taken, or NULL. */
request_opened_event_t form_question(arena_t *arena, json_object *form, size_t index,
                                     const char *server, const char *unfit);

typedef struct {
    const char *member; /* of the form's content, as JSON; NULL if the field is left out */
    const char *unfit;  /* why the question must be asked again */
    bool declines;      /* the whole form */
} form_answer_t;

form_answer_t form_read_answer(arena_t *arena, json_object *form, size_t index, const char *answer);
