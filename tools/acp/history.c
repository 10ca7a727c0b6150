/* A session's past: listing its turns, forking it, rewinding it, and deleting it. None of these
 * needs the session to be open. */
#include "proto/base/number.h"
#include "proto/base/text.h"
#include "proto/os/repository.h"
#include "tools/acp/methods.h"

#include <inttypes.h>

static json_object *own_meta(const op_t *op)
{
    return json_get(json_get(op->params, "_meta"), "troupe");
}

/* Turns. The revision is read first, so that it is never later than the list. */

static void on_turns(op_t *op, const msg_t *reply)
{
    const int64_t *revision = op->own;
    buf_t rows = {0};
    LIST_EACH (row, &reply->turns.turns) {
        json_put_comma(&rows);
        json_format(&rows, "{'turn':%i,'status':%s,'prompt':%S%j}", row->turn,
                    enum_name(&kind_turn_status, row->status), row->prompt,
                    row->rewound ? ",\"rewound\":true" : "");
    }
    op_reply(op,
             reply->turns.next ? "{'turns':[%j],'revision':%i,'nextCursor':%s}"
                               : "{'turns':[%j],'revision':%i}",
             buf_finish(&rows, op->arena), *revision,
             arena_printf(op->arena, "%" PRId64, reply->turns.next));
}

static void list_turns(op_t *op, const msg_t *reply)
{
    int64_t *revision = op->own = arena_alloc(op->arena, sizeof *revision);
    *revision = reply->found.session.revision;
    msg_t query = {MSG_LIST_TURNS, .list_turns = {.session = op->open->id}};
    const char *cursor = json_str(op->params, "cursor");
    if (cursor && !number_parse(cursor, 1, INT32_MAX, &query.list_turns.after))
        op_fail(op, JSONRPC_INVALID_PARAMS, "\"cursor\" must be a page's \"nextCursor\"");
    else
        op_ask(op, &query, NULL, on_turns);
}

void method_turns(op_t *op)
{
    op_find_session(op, op->open->id, list_turns);
}

/* Forks and rewinds. */

#define PLACE_FIELDS(F) F(maybe, turn, OPTIONAL) F(maybe, revision, OPTIONAL) F(str, key, OPTIONAL)
PRIVATE_RECORD(place, PLACE_FIELDS);

/* False if the op has failed. */
static bool read_place(op_t *op, json_object *json, place_t *place)
{
    err_t err;
    *place = (place_t){0};
    if (json && record_from_json(op->arena, json, &kind_place, place, &err) != 0)
        op_fail(op, JSONRPC_INVALID_PARAMS, "cannot tell where to go back to: %s", err.text);
    else if (place->turn.known && place->turn.value < 1)
        op_fail(op, JSONRPC_INVALID_PARAMS, "\"turn\" counts from 1");
    else
        return true;
    return false;
}

static void on_copied(op_t *op, const msg_t *reply)
{
    open_session_dequeue(op);
    op_find_session(op, reply->copied.session, method_open_new);
}

void method_fork(op_t *op)
{
    place_t place;
    const char *cwd = method_begin_new(op);
    if (!cwd || !read_place(op, own_meta(op), &place))
        return;
    fork_msg_t fork = {place.key,      op->open->id, place.turn.value,
                       place.revision, cwd,          .root = repository_root(op->arena, cwd)};
    op_ask(op, &(msg_t){MSG_FORK, .fork = fork}, NULL, on_copied);
}

static void on_rewound(op_t *op, const msg_t *reply)
{
    const goal_t *goal = &reply->rewound.goal;
    op_reply(op, "{'files':%b,'chat':%b}", goal->tree != NULL, goal->chat);
}

/* Whether to rewind this part, `files` or `chat`. A part that is not named is rewound, unless the
 * other is given as true. */
static bool wants(const op_t *op, const char *part, const char *other)
{
    return json_get(op->params, part) ? json_flag(op->params, part) : !json_flag(op->params, other);
}

void method_rewind(op_t *op)
{
    place_t place;
    if (!read_place(op, op->params, &place))
        return;
    bool files = wants(op, "files", "chat");
    bool chat = wants(op, "chat", "files");
    if (!files && !chat) {
        op_fail(op, JSONRPC_INVALID_PARAMS,
                "with neither \"files\" nor \"chat\" there is nothing to rewind");
        return;
    }
    rewind_msg_t rewind = {.session = op->open->id,
                           .turn = place.turn.value,
                           .files = !chat,
                           .chat = !files,
                           .revision = place.revision,
                           .force = json_flag(op->params, "force")};
    op_ask(op, &(msg_t){MSG_REWIND, .rewind = rewind}, NULL, on_rewound);
}

/* Deleting, which succeeds for a session that is not there. */

static void on_deleted(op_t *op, const msg_t *reply)
{
    (void)reply;
    open_session_close(op->open);
    op_reply(op, "{}");
}

/* An editor means a session by its whole id, and never by a name or a prefix. */
static void delete_if_found(op_t *op, const msg_t *reply)
{
    delete_session_msg_t deletion = {op->open->id, json_flag(own_meta(op), "force")};
    if (reply->type == MSG_FOUND && text_equal(reply->found.session.id, op->open->id))
        op_ask(op, &(msg_t){MSG_DELETE_SESSION, .delete_session = deletion}, NULL, on_deleted);
    else
        on_deleted(op, reply);
}

void method_delete(op_t *op)
{
    op->harmless = REFUSAL_UNKNOWN;
    op_find_session(op, op->open->id, delete_if_found);
}
