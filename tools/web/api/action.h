/* An action is a route's work with the host, as a chain of steps. Each step starts an operation
 * (operation.h), moves to a thread, or replies. A failure is answered with its cause, and ends the
 * chain.
 *
 * An action outlives its HTTP request, so that a change is never left half made when a browser goes
 * away. Only the action of a GET ends with its request. */
#pragma once

#include "tools/client/offload.h"
#include "tools/client/operation.h"
#include "tools/web/api/api.h"

typedef struct action action_t;

/* `reply` is the host's last, and lasts for the call. */
typedef void action_step_fn(action_t *self, const msg_t *reply);

/* Work that may block. It may use `arena`, `body`, `session`, `notes` and `own`, but no client. */
typedef int action_work_fn(action_t *self, err_t *err);

struct action {
    web_t *web;
    arena_t *arena; /* which lasts as long as the action */
    const char *id; /* these two as in route_args_t */
    json_object *body;
    const session_t *session; /* after action_find */
    buf_t output;             /* what its operations have reported */
    str_list_t notes;
    str_list_t hints;
    void *own; /* for the route's use */
    /* Optional. True if it has answered a refusal itself, and so freed the action. */
    bool (*on_refused)(action_t *self, const refused_msg_t *refusal);

    httpd_request_t *request; /* NULL once the browser is gone */
    bool only_reads;
    client_op_t operation;
    action_step_fn *then;
    struct {
        action_work_fn *run;
        action_step_fn *then;
        offload_t offload;
        int result;
        err_t err;
    } work;
    TAILQ_ENTRY(action) link;
};

/* Takes the request over, with its `own` and `on_end`. The caller must go on with one of the calls
 * below, each of which may free the action before it returns. */
NEVER_NULL action_t *action_new(const route_args_t *args);

/* As operation_send and operation_diff. With no `then`, success is answered with
 * {"output", "notes"}, which are what was reported. */
void action_send(action_t *self, const msg_t *msg, const secrets_t *secrets, action_step_fn *then);
void action_diff(action_t *self, const char *session, int64_t turn, bool stat, bool all,
                 action_step_fn *then);

/* Sets `session`, by id or name. */
void action_find(action_t *self, const char *session, action_step_fn *then);

/* Runs `work` on a thread, and if that succeeds goes on with `then`, which gets no reply. */
void action_offload(action_t *self, action_work_fn *work, action_step_fn *then);

/* action_find, and then action_offload. */
void action_prepare(action_t *self, const char *session, action_work_fn *work,
                    action_step_fn *then);

/* Each answers, and frees the action. The template is that of json_format for the members of an
 * object, as in "'turn':%i". "output" and "notes" are added to them. */
void action_reply(action_t *self, const char *members, ...);
PRINTF_LIKE(3) void action_fail(action_t *self, status_t status, const char *format, ...);

/* A value of this kind as JSON, in the action's arena, for a template's %j. */
NEVER_NULL const char *action_json(action_t *self, const kind_t *kind, const void *value);

/* A member of the body as valid text, or NULL if it is blank or no string. */
const char *action_text(action_t *self, const char *key);

/* A member of the body that names a value of an enum. It leaves 0 if the member is blank. */
int action_choice(action_t *self, const char *key, const kind_t *kind, unsigned *value, err_t *err);

/* Gives up every action that waits for the host. Call it after the requests have ended, and before
 * the client is closed. False if a thread is still running, as when a key_command waits for a
 * password. */
bool action_stop_all(void);
