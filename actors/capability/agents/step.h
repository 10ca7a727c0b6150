/* One step with a hosted agent: a pure function from the stored bookmark, the session and the
 * agent's new output, to events, outgoing messages (the bookmark's `letters`) and the next
 * bookmark. A step that was not stored is simply taken again. */
#pragma once

#include "actors/capability/lib/keepers/keeper.h"
#include "proto/net/jsonrpc.h"
#include "proto/session/session.h"

typedef struct {
    arena_t *arena;
    const work_t *work;           /* as it is stored */
    const secrets_t *secrets;     /* of the latest hosted turn; NULL if they are not known */
    const server_t *program;      /* the agent's command; NULL like `secrets` */
    const server_list_t *servers; /* the MCP servers, to redact from errors; likewise */
    const char *output;           /* the folder for what is too long for the log */
    const char
        *editor_servers; /* the vault's name for the editor's MCP list; NULL if none or lost */
    session_t session;   /* with the events so far */
    bookmark_t mark;
    event_list_t events;
    buf_t piece; /* the text that the last event, a piece, has grown to */
    bool ended;  /* the turn has ended, so this step takes no more events */
} step_t;

/* What is known of the process now, beyond its bookmark. */
typedef struct {
    const char *boot;
    bool drained; /* all of its output has been read */
    bool overdue; /* lifecycle_timeout_ms has passed */
    bool has_exited;
    bool takes_no_images;    /* an earlier process of this agent said so */
    const char *exit_result; /* once all its processes have ended: "exited with status 3" */
    bool by_itself;          /* it was not killed, stopped or lost */
    delivery_t delivery;     /* after its exit: whether it read the last request */
    const char *stderr_tail;
    const char *trouble;       /* it cannot be used: "could not be written to" */
    const char *secrets_error; /* why the turn's secrets cannot be read */
} process_status_t;

/* step.c */

step_t step_begin(arena_t *arena, const work_t *work, const secrets_t *secrets);

/* Adds an event of the current turn. False if the fold refuses it. */
bool step_emit(step_t *self, event_t event);

PRINTF_LIKE(2) void step_notice(step_t *self, const char *format, ...);

/* Appends to the reply's text or thought. A suffix that may be the start of a key is withheld. */
void step_say(step_t *self, event_type_t type, const char *text);

/* Appends the suffix that step_say withheld, since no more text is coming. */
void step_say_rest(step_t *self);

/* Ends the reply, if it has any text. */
void step_end_message(step_t *self);

/* Each queues a message for the agent and returns its number, which is also a request's id. */
int64_t step_post(step_t *self, letter_kind_t kind);
int64_t step_post_text(step_t *self, buf_t *line);

/* The agent is at work on the turn that is open, whether or not that is ending. */
bool step_is_in_turn(const step_t *self);

/* The agent's bytes, or a member of its JSON, as valid text with the secrets redacted. step_text
 * gives NULL for a member that is no string. */
NEVER_NULL const char *step_sanitize(step_t *self, bytes_t bytes);
const char *step_text(step_t *self, json_object *object, const char *key);

/* Whether the step has anything to store; and anything but text, which can wait a moment. */
bool step_has_changes(step_t *self);
bool step_is_urgent(const step_t *self);

/* The current turn's prompt, until the agent has been sent it; otherwise NULL. */
const prompt_event_t *work_prompt(const work_t *work);

/* reader.c */

void reader_take(step_t *self, bytes_t lines);

/* responses.c */

void responses_take(step_t *self, const jsonrpc_t *response);

/* lifecycle.c */

#define STARTS_OVER "the next prompt starts over, without this conversation"

void lifecycle_decide(step_t *self, const process_status_t *status);

bool lifecycle_can_reopen(const bookmark_t *mark);

/* Queues a request, and puts the process in `phase` until its response comes. */
void lifecycle_ask(step_t *self, hosted_phase_t phase, letter_kind_t kind);

/* Ends the turn. One that is already ending keeps its own status, reason and message. */
void lifecycle_end_turn(step_t *self, turn_status_t status, reason_t reason, const char *message);

/* Fails the turn with the message "the agent NAME " followed by `what`. */
void lifecycle_fail_turn(step_t *self, const char *what);

/* Ends the process, and then fails any open turn as lifecycle_fail_turn does. */
PRINTF_LIKE(2) void lifecycle_give_up(step_t *self, const char *format, ...);

/* How long the process may stay in its phase; 0 for no limit. */
int64_t lifecycle_timeout_ms(const bookmark_t *mark);

/* calls.c */

void calls_on_update(step_t *self, json_object *update, bool is_new);
void calls_on_plan(step_t *self, json_object *update);
void calls_on_request(step_t *self, const jsonrpc_t *request);
void calls_on_withdrawal(step_t *self, const char *id);

/* Tells the agent of the answers that its requests have got. */
void calls_pass_answers(step_t *self);

/* Finishes each open call as cancelled or unknown, since the agent will not report on it. */
void calls_abandon(step_t *self);
