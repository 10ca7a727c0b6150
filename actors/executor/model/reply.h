/* A reply as it streams in, in no API's form. Each API reads its events into one of these. */
#pragma once

#include "actors/executor/model/think.h"
#include "actors/executor/transcript/replay.h"
#include "proto/base/json.h"

enum { NO_INDEX = -1 };

/* The state of a scan for the end of a JSON object that arrives in fragments. */
typedef struct {
    int depth;
    bool in_string;
    bool escaped;
    bool closed;
} nesting_t;

/* A part of the reply that is still being streamed. */
typedef struct {
    part_kind_t kind;
    int64_t index; /* the server's number for it */
    bool done;

    json_object *item;    /* what is opaque in it; reasoning that has none is not kept */
    buf_t body;           /* a call's arguments; or of reasoning, the text for the item's... */
    const char *body_key; /* ...member of this name */
    buf_t signature;      /* for its member "signature" */
    bool needs_signature; /* without one it is not kept */

    size_t text_size;
    bool has_text; /* it was given some, even if all of that was a <think> block */

    const char *id; /* this and the members below are only for calls */
    const char *name;
    nesting_t nesting;
    bool named_again;
    bool provisional; /* its arguments hold only if none are streamed */
} block_t;

typedef struct {
    arena_t *arena;
    buf_t text;
    buf_t thought;
    think_t think;
    const char *thought_key; /* under which the thought must go back, if it must */
    LIST_OF(block_t) blocks;
    size_t call_count;
    size_t size; /* bytes of content received; keep-alives do not count */

    usage_t usage;
    int64_t hour_cache_write; /* those of the usage's `cache_write` that last an hour */
    dollars_t billed;         /* the cost, if the server says it */
    finish_t finish;
    buf_t refusal;   /* the provider's explanation of FINISH_REFUSAL */
    bool overflowed; /* it stopped because the context was full */
    bool malformed;  /* the provider left out a part that it could not parse */
    bool may_end;    /* it is whole if the stream ends here */
    bool ended;      /* its closing event came */
    bool failed;     /* the event just read tells of an error */
} reply_t;

/* Adds a block. The pointer is valid only until the next block is added. */
NEVER_NULL block_t *reply_open(reply_t *self, part_kind_t kind, int64_t index);

/* The latest block of this kind and number that is not done; for NO_INDEX, of any number. */
block_t *reply_find(const reply_t *self, part_kind_t kind, int64_t index);

/* The last block, if it is of this kind. */
block_t *reply_last(const reply_t *self, part_kind_t kind);

void reply_add_text(reply_t *self, bytes_t text);
void reply_add_thought(reply_t *self, bytes_t text);

/* Ends the reply as a refusal, and adds to the explanation. */
void reply_refuse(reply_t *self, bytes_t explanation);

/* Ends the reply as a refusal by a content filter. */
void reply_filter(reply_t *self);

/* Appends to a block of text. A leading <think> block goes to the thought instead. No later block
 * may have text yet. */
void reply_extend_text(reply_t *self, block_t *block, bytes_t text);

/* Replaces a call's arguments, unless the new ones are empty. */
void reply_set_arguments(reply_t *self, block_t *call, bytes_t arguments);

/* Appends to a call's arguments. The call may be NULL. */
void reply_stream_arguments(reply_t *self, block_t *call, bytes_t more);

/* Appends to a block's body or signature. */
void reply_add(reply_t *self, buf_t *to, bytes_t more);

/* Gives a call the id and the name that it still lacks. Either may be NULL or empty. */
void reply_name_call(reply_t *self, block_t *call, const char *id, const char *name);

/* Stores an opaque item, which must be an object, for as long as the reply lasts. */
void reply_keep_item(reply_t *self, block_t *block, json_object *item);

/* Takes a count of tokens from the object, if it has one. */
void reply_count(int64_t *count, json_object *usage, const char *key);

/* The limit that the reply has passed, in words; otherwise NULL. */
const char *reply_excess(const reply_t *self);

/* The explanation of a refusal, which may be empty; NULL if the reply is no refusal. */
const char *reply_refusal(const reply_t *self);

/* Completes the text, and gives the events of attempt_end_t. They last as long as the reply. */
event_list_t reply_events(reply_t *self, const settings_t *settings);

/* As attempt_bill. */
bool reply_bill(const reply_t *self, const settings_t *settings, size_t request_size,
                message_discarded_event_t *bill);

void reply_free(reply_t *self);
