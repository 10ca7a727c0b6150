/* One step with a hosted agent: from a stored bookmark, the session and what the agent has written
 * since, to events, letters and the next bookmark. It does nothing to the agent, so a step that was
 * not stored is simply taken again. */
#pragma once

#include "actors/capability/lib/keepers/keeper.h"
#include "proto/net/jsonrpc.h"
#include "proto/session/session.h"

typedef struct {
    arena_t *arena;
    const work_t *work;           /* as it is stored */
    const secrets_t *secrets;     /* of the latest hosted turn; NULL if they are not known */
    const server_t *program;      /* the agent's; likewise */
    const server_list_t *servers; /* of MCP, which its errors may quote; likewise */
    const char *output;           /* the folder for what is too long for the log */
    session_t session;            /* with the events so far */
    bookmark_t mark;
    event_list_t events;
    buf_t piece; /* the text that the last event, a piece, has grown to */
    bool ended;  /* the turn: nothing may follow in this step */
} step_t;

/* How the process stands, which no bookmark can tell. */
typedef struct {
    const char *boot;
    bool drained; /* all that it has written has been heard */
    bool overdue; /* life_patience_ms is up */
    bool has_exited;
    const char *fate;    /* once nothing of it is left: "exited with status 3" */
    bool by_itself;      /* it was not killed, stopped or lost */
    delivery_t delivery; /* then, of the last request to it */
    const char *last_words;
    const char *trouble; /* it cannot be used: "could not be written to" */
    const char *lacking; /* why the turn's secrets cannot be read */
} standing_t;

/* step.c */

step_t step_begin(arena_t *arena, const work_t *work, const secrets_t *secrets);

/* Adds an event of the current turn. False if the fold will not have it. */
bool step_emit(step_t *self, event_t event);

PRINTF_LIKE(2) void step_notice(step_t *self, const char *format, ...);

/* Goes on with the reply's text or thought. An end that may be the start of a key is held back. */
void step_say(step_t *self, event_type_t type, const char *text);

/* Says what was held back, since no more of it is coming. */
void step_say_rest(step_t *self);

/* Ends the reply, if it has any text. */
void step_end_message(step_t *self);

/* Each gives the letter's number, which is also the id of a request. */
int64_t step_post(step_t *self, letter_kind_t kind);
int64_t step_post_text(step_t *self, buf_t *line);

/* The agent is at work on the turn that is open, whether or not that is ending. */
bool step_is_in_turn(const step_t *self);

/* What the agent said as text, with none of its secrets in it. NULL for a member that is no string.
 */
NEVER_NULL const char *step_presentable(step_t *self, bytes_t bytes);
const char *step_text(step_t *self, json_object *object, const char *key);

/* Whether there is anything to store; and anything but text, which can wait a moment. */
bool step_has_news(step_t *self);
bool step_is_urgent(const step_t *self);

/* The current turn's, until the agent has been given it; otherwise NULL. */
const prompt_event_t *work_prompt(const work_t *work);

/* hearing.c */

void hearing_take(step_t *self, bytes_t lines);

/* responses.c */

void responses_take(step_t *self, const jsonrpc_t *response);

/* life.c */

#define STARTS_OVER "the next prompt starts over, without this conversation"

void life_decide(step_t *self, const standing_t *standing);

bool life_can_reopen(const bookmark_t *mark);

/* Posts a request, whose response the process awaits in this phase. */
void life_ask(step_t *self, hosted_phase_t phase, letter_kind_t kind);

/* A turn that is ending ends as it was going to, whatever is given here. */
void life_end_turn(step_t *self, turn_status_t status, reason_t reason, const char *message);

/* With "the agent NAME " and this. */
void life_fail_turn(step_t *self, const char *what);

/* The same, if there is a turn, once the process has been ended. */
PRINTF_LIKE(2) void life_give_up(step_t *self, const char *format, ...);

/* How long the bookmark may stand as it is; 0 for ever. */
int64_t life_patience_ms(const bookmark_t *mark);

/* calls.c */

void calls_on_update(step_t *self, json_object *update, bool is_new);
void calls_on_plan(step_t *self, json_object *update);
void calls_on_request(step_t *self, const jsonrpc_t *request);
void calls_on_withdrawal(step_t *self, const char *id);

/* Tells the agent of the answers that its requests have got. */
void calls_pass_answers(step_t *self);

/* Gives each open call the result that nobody else will now give it. */
void calls_abandon(step_t *self);
