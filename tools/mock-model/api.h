/* The model APIs that the scripted model speaks: what each refuses, and how each streams. */
#pragma once

#include "tools/mock-model/server.h"

/* What is known of a request's transcript, and of the reply to it so far. */
typedef struct {
    arena_t *arena;
    json_object *body;
    const char *first_prompt;
    int64_t turn;        /* how many replies the transcript holds */
    str_list_t names;    /* of the tools */
    str_list_t calls;    /* the id of every call */
    str_list_t open;     /* the ids of the calls that have no result yet */
    const char *binding; /* a digest of all that signed thinking is bound to */
    size_t image_count;
    uint32_t image_side_max; /* of the PNG images, in pixels */
    int64_t tokens;          /* 0 unless the server has a context */
    bool has_lost_prompt;    /* the server has dropped it to make room */

    buf_t *out;
    int64_t part_count;
    int64_t piece_count;
    int64_t call_count;
    buf_t text;  /* the pieces so far */
    buf_t parts; /* those that are whole, for an API that repeats them at the end */
} exchange_t;

typedef struct {
    int64_t input; /* with those that were cached */
    int64_t cached;
    int64_t output;
    const char *reason;  /* NULL for the usual one */
    const char *refusal; /* the explanation, if the reply is one */
    const char *policy;  /* the code of the error with which the stream ends, if it does */
} ending_t;

typedef struct {
    const char *path; /* how a request's path ends */
    const char *key_header;
    const char *version_header; /* NULL if none is required */

    /* Reads the transcript, and fails if the real API would refuse it. */
    int (*check)(exchange_t *self, err_t *err);

    void (*begin)(exchange_t *self, const ending_t *ending);
    void (*think)(exchange_t *self, const char *thought);
    void (*say)(exchange_t *self, json_object *piece); /* a string, which may hold a NUL */
    void (*said)(exchange_t *self); /* optional: after the last piece, if there was any */
    void (*call)(exchange_t *self, const char *id, const char *name, const char *arguments);
    void (*end)(exchange_t *self, const ending_t *ending);
} api_t;

extern const api_t api_chat;
extern const api_t api_messages;
extern const api_t api_responses;

/* Checks of a transcript that all three APIs share. */
int api_note_tool(exchange_t *self, const char *name, json_object *schema, err_t *err);
int api_note_call(exchange_t *self, const char *id, const char *name, json_object *arguments,
                  err_t *err);
int api_note_result(exchange_t *self, const char *id, err_t *err);
int api_check_answered(const exchange_t *self, err_t *err);

/* The JSON of the error that describes a policy stop. */
NEVER_NULL const char *api_policy_error(exchange_t *self, const char *code);

/* The text of some content, whether that is a string or a list of parts. */
NEVER_NULL const char *api_text(exchange_t *self, json_object *content);

bool api_member_is(json_object *object, const char *key, const char *value);

/* Appends an event whose data is of this type, and has the members that json_format makes. */
#define API_EVENT(self, type, ...)                                                                 \
    (buf_printf((self)->out, "event: %s\ndata: {\"type\":\"%s\"", type, type),                     \
     json_format((self)->out, __VA_ARGS__), buf_puts((self)->out, "}\n\n"))
