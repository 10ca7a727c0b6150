/* Turns a session's events into the items that a client draws. It does no I/O, and history and live
 * events take the same path. It keeps the open calls and requests, shows each prompt where the
 * model meets it, leaves rewound turns out of a replay, and words the end of a turn. */
#pragma once

#include "proto/base/json.h"
#include "proto/base/map.h"
#include "proto/wire/types.h"

#include <sys/queue.h>

/* The size of all queued prompts. One that does not fit is shown where it was sent. */
enum { TIMELINE_QUEUE_SIZE_MAX = 8 * MIB };

/* A tool call that has no result yet. A set-up or a check is shown as one, with the same items. */
typedef struct open_call {
    arena_t *arena;
    const char *id;
    const char *name;
    const char *title;   /* of a script, or of a hosted agent's call, whose `name` is its kind */
    const char *subject; /* what it is about, on one line */
    json_object *input;
    bool only_reads;
    bool is_script;
    bool is_asking; /* it waits for the answer to a request */
    bool has_asked;
    int64_t started_ms; /* 0 until it starts */
    char *printed;      /* the end of its output so far, or NULL */
    int64_t printed_offset;
    TAILQ_ENTRY(open_call) link;
} open_call_t;

typedef struct queued_prompt {
    event_t *event;
    TAILQ_ENTRY(queued_prompt) link;
} queued_prompt_t;

typedef enum {
    ITEM_NONE,
    ITEM_PROMPT,        /* `event` is the prompt, which may have been queued */
    ITEM_STEERS_UNSENT, /* the turn ended before the model saw the prompts just shown */
    ITEM_TURN_STARTED,
    ITEM_TURN_INTERRUPTED, /* with `text` */
    ITEM_TURN_ENDED,       /* with `text`, and perhaps `detail`, unless it completed */
    ITEM_TEXT,
    ITEM_THOUGHT,
    ITEM_REPLY_OVER,
    ITEM_PLAN,         /* with `plan` */
    ITEM_CALL,         /* these five with `call` */
    ITEM_CALL_CHANGED, /* a hook has given it another input */
    ITEM_CALL_STARTED,
    ITEM_CALL_PRINTED,
    ITEM_CALL_FINISHED,  /* `event` is a `tool.finished`, for a script too */
    ITEM_REQUEST,        /* with `request`, and `call` if that waits for the answer to start */
    ITEM_REQUEST_CLOSED, /* with `request` */
    ITEM_GRANTED,        /* with `text`, for each rule that `session` or `always` has added */
    ITEM_TASK_STARTED,
    ITEM_TASK_ENDED,
    ITEM_SETTINGS,
    ITEM_SESSION_UPDATED,
    ITEM_CHECKED, /* these five with `text` */
    ITEM_COMPACTED,
    ITEM_REWOUND,
    ITEM_LEFT_OUT, /* in place of rewound turns */
    ITEM_NOTICE,
} item_kind_t;

/* All that it points to is borrowed for the callback. */
typedef struct {
    item_kind_t kind;
    const event_t *event;
    const open_call_t *call;
    const request_opened_event_t *request;
    json_object *plan; /* its entries */
    const char *text;
    const char *detail;
} item_t;

typedef void item_fn(void *context, const item_t *item);

/* It must not move after timeline_init. */
typedef struct {
    item_fn *on_item;
    void *context;
    bool steers_at_once; /* set by a client that has no place to show the queue */

    int64_t turn;    /* whose prompt has been shown, until it ends; or 0 */
    int64_t turn_ms; /* when it started, or until then when its prompt was shown */
    bool is_shell;
    bool is_compaction;
    bool has_result; /* the turn has finished a call or a compaction */

    TAILQ_HEAD(, open_call) calls;
    TAILQ_HEAD(, queued_prompt) queue;
    size_t queue_size;
    map_t *requests;   /* each open `request.opened`, by its id */
    event_t *granted;  /* the latest `rules.granted`, or NULL */
    bool awaits_grant; /* an `always` has been answered since */
    session_t *replayed;
} timeline_t;

/* `replayed` is the session's state if its events will come from the first, and otherwise NULL. */
void timeline_init(timeline_t *self, const session_t *replayed, item_fn *on_item, void *context);
void timeline_free(timeline_t *self);

/* Calls `on_item` for each item that the event gives. The callback must not free the timeline. */
void timeline_add(timeline_t *self, const event_t *event);

/* The call that cannot start until this request is answered, or NULL. A subagent's is in another
 * session's log, and one that asks for a host is running already, or has left a task. */
open_call_t *timeline_asker(const timeline_t *self, const request_opened_event_t *opened);

/* These give NULL for one that is not open. While it replays, a request may have been closed by an
 * event that is yet to come, so ask only about those in the state at the log's head. */
open_call_t *timeline_call(const timeline_t *self, const char *id);
const request_opened_event_t *timeline_request(const timeline_t *self, const char *id);
