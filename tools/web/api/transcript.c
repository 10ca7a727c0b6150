/* The parts of a transcript that its stream leaves out: earlier blocks, the whole of a call,
 * images, and what a task has printed. All are GETs, whose actions end with their requests. */
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "tools/web/api/action.h"
#include "tools/web/api/query.h"
#include "tools/web/transcript/blocks.h"
#include "tools/web/transcript/calls.h"

#include <inttypes.h>
#include <sys/stat.h>

enum { TASK_OUTPUT_SIZE_MAX = 256 * KIB };

/* A stretch of a session's log, read a page at a time. */
typedef struct reading {
    follow_msg_t query;
    void (*on_event)(struct reading *self, const event_t *event);
    action_step_fn *then;
    arena_t *arena;
    int64_t after; /* where it began */
    blocks_t *blocks;
    timeline_t timeline;
    const char *call;
    buf_t texts; /* of that call, as members of an object */
} reading_t;

static void reading_free(void *object)
{
    reading_t *self = object;
    blocks_destroy(&self->blocks);
    if (self->timeline.on_item)
        timeline_free(&self->timeline);
    buf_free(&self->texts);
}

static action_t *reading_new(const route_args_t *args, int64_t after, int64_t through)
{
    action_t *action = action_new(args);
    reading_t *self = action->own = arena_alloc(action->arena, sizeof *self);
    *self = (reading_t){
        {action->id, after, .through = through}, .arena = action->arena, .after = after};
    arena_adopt(action->arena, self, reading_free);
    return action;
}

static void read_on(action_t *action, const msg_t *reply)
{
    reading_t *self = action->own;
    if (reply) {
        LIST_EACH (event, &reply->page.events)
            self->on_event(self, event);
        self->query.after = reply->page.next;
    }
    if (reply && !reply->page.more)
        self->then(action, reply);
    else
        action_send(action, &(msg_t){MSG_FOLLOW, .follow = self->query}, NULL, read_on);
}

static bool need_seq(const route_args_t *args, const char *name, int64_t *seq)
{
    if (!query_cursor(args, name, seq))
        return false;
    if (!*seq)
        httpd_fail(args->request, STATUS_BAD_REQUEST, "`%s` is missing; reload the page", name);
    return *seq;
}

/* Earlier blocks. */

static void add_to_blocks(reading_t *self, const event_t *event)
{
    blocks_add(self->blocks, event);
}

static void reply_with_blocks(action_t *action, const msg_t *reply)
{
    (void)reply;
    reading_t *self = action->own;
    blocks_put_finished(self->blocks, &self->texts);
    action_reply(action, self->after ? "'blocks':[%j],'earlier':%i" : "'blocks':[%j]",
                 buf_text(&self->texts), self->after);
}

static void on_tail(action_t *action, const msg_t *reply)
{
    reading_t *self = action->own;
    self->query.session = arena_strdup(action->arena, reply->tail.session.id);
    self->query.after = self->after = reply->tail.after;
    self->blocks = blocks_new(&reply->tail, 0);
    self->on_event = add_to_blocks;
    self->then = reply_with_blocks;
    read_on(action, NULL);
}

void route_blocks(route_args_t *args)
{
    int64_t before;
    if (need_seq(args, "before", &before))
        action_send(reading_new(args, 0, before),
                    &(msg_t){MSG_FIND_TAIL, .find_tail = {args->id, before}}, NULL, on_tail);
}

/* The whole of a call. */

static void on_item(void *context, const item_t *item)
{
    reading_t *self = context;
    if (item->kind == ITEM_CALL && item->event->seq == self->after + 1)
        self->call = arena_strdup(self->arena, item->call->id);
    if (!item->call || !text_equal(item->call->id, self->call))
        return;
    buf_truncate(&self->texts, 0);
    call_put_texts(&self->texts, item->call->arena, item->call,
                   item->kind == ITEM_CALL_FINISHED ? item->event : NULL, true);
}

static void add_to_timeline(reading_t *self, const event_t *event)
{
    timeline_add(&self->timeline, event);
}

static void reply_with_call(action_t *action, const msg_t *reply)
{
    (void)reply;
    reading_t *self = action->own;
    if (self->call)
        httpd_reply_json(action->request, "{%j}", buf_text(&self->texts));
    else
        action_fail(action, STATUS_NOT_FOUND, "the session has no such call; reload the page");
}

void route_call(route_args_t *args)
{
    int64_t seq, through;
    if (!need_seq(args, "seq", &seq) || !need_seq(args, "through", &through))
        return;
    action_t *action = reading_new(args, seq - 1, through);
    reading_t *self = action->own;
    timeline_init(&self->timeline, NULL, on_item, self);
    self->on_event = add_to_timeline;
    self->then = reply_with_call;
    read_on(action, NULL);
}

/* Images. */

/* Any other type is sent as plain bytes, since a browser would run the scripts in an SVG. */
static const char *safe_type(const char *type)
{
    static const char *const types[] = {"image/png", "image/jpeg", "image/gif", "image/webp"};
    for (size_t i = 0; i < ARRAY_COUNT(types); i++)
        if (text_equal(type, types[i]))
            return type;
    return "application/octet-stream";
}

static const attachment_t *attachment_at(const event_list_t *events, size_t index)
{
    const event_t *event = events->count ? events->items : &(event_t){0};
    const attachment_list_t *all = event->type == EVENT_PROMPT ? &event->prompt.attachments
                                   : event->type == EVENT_TOOL_FINISHED
                                       ? &event->tool_finished.attachments
                                       : NULL;
    return all && index < all->count ? &all->items[index] : NULL;
}

static void reply_with_image(action_t *action, const msg_t *reply)
{
    const attachment_t *image =
        attachment_at(&reply->page.events, (size_t) * (int64_t *)action->own);
    bytes_t content = {0};
    if (image && image->data)
        content = hash_unbase64(action->arena, (bytes_t){image->data, strlen(image->data)});
    if (content.data)
        httpd_reply(action->request, STATUS_OK, safe_type(image->type), content);
    else
        action_fail(action, STATUS_NOT_FOUND, "the session has no such image; reload the page");
}

void route_image(route_args_t *args)
{
    int64_t seq, index;
    if (!need_seq(args, "seq", &seq) || !query_cursor(args, "index", &index))
        return;
    action_t *action = action_new(args);
    action->own = memcpy(arena_alloc(action->arena, sizeof index), &index, sizeof index);
    action_send(action, &(msg_t){MSG_FOLLOW, .follow = {args->id, seq - 1, .through = seq}}, NULL,
                reply_with_image);
}

/* A task's output. The page asks for it every second, so only its end is read. */

static void reply_with_output(action_t *action, const msg_t *reply)
{
    (void)reply;
    httpd_reply_json(action->request, "{'output':%s}",
                     call_plain_output(action->arena, buf_text(&action->output)));
}

static void read_output(action_t *action, const msg_t *reply)
{
    (void)reply;
    read_output_msg_t query = {action->session->id, .task = action->own};
    const char *folder =
        home_output(action->arena, client_home(action->web->client), query.session);
    struct stat file;
    if (stat(ARENA_CONCAT(action->arena, folder, "/", query.task), &file) == 0 &&
        file.st_size > TASK_OUTPUT_SIZE_MAX) {
        query.offset = file.st_size - TASK_OUTPUT_SIZE_MAX;
        buf_printf(&action->output, "[… %" PRId64 " bytes are left out here …]\n", query.offset);
    }
    action_send(action, &(msg_t){MSG_READ_OUTPUT, .read_output = query}, NULL, reply_with_output);
}

void route_output(route_args_t *args)
{
    const char *task = query_text(args, "task");
    if (!task || strchr(task, '/')) {
        httpd_fail(args->request, STATUS_BAD_REQUEST,
                   "`task` must be a task's id; reload the page");
        return;
    }
    action_t *action = action_new(args);
    action->own = arena_strdup(action->arena, task);
    action_find(action, args->id, read_output);
}
