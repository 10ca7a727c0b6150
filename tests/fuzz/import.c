/* `troupe import`, from the file to the registry's log. The input is the file. */
#include "proto/base/text.h"
#include "proto/session/session.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/rig.h"
#include "tools/client/export_reader.h"

#define RUNNING                                                                                    \
    "{'type':'session.created','seq':1,'session':'s1','cwd':'/','root':'/','mode':'ask'}\n"        \
    "{'type':'prompt','seq':2,'session':'s1','turn':1,'text':'go','origin':'user'}\n"              \
    "{'type':'turn.started','seq':3,'session':'s1','turn':1,'executor':'e','instance':'i'}\n"

enum { BATCH_COUNT = 16 };

/* Up to the first line that is refused, so that a flaw near the end does not hide the rest. */
static exported_list_t read_file(arena_t *arena, bytes_t input)
{
    exported_list_t lines = {0};
    export_reader_t reader = {.file = mem_check(fmemopen((char *)input.data, input.size, "r"))};
    event_t event;
    err_t err;
    int result;
    while ((result = export_reader_next(&reader, arena, &event, &err)) > 0)
        *LIST_PUSH(arena, &lines) = (exported_t){reader.line, event};
    if (result < 0) {
        promise_text(err.text);
        PROMISE(text_starts(err.text, "line "), "%s", err.text);
    }
    fclose(reader.file);
    export_reader_free(&reader);
    return lines;
}

/* The new session's id, or NULL if the file was refused. */
static const char *send_all(const exported_list_t *lines)
{
    const session_created_event_t *created = &lines->items->event.session_created;
    import_msg_t batch = {.key = "key",
                          .setup = {.cwd = "/", .name = created->name, .agent = created->agent}};
    msg_t reply = {.type = MSG_COPIED};
    for (size_t at = 0; !batch.last && reply.type == MSG_COPIED; at += BATCH_COUNT) {
        batch.last = lines->count - at <= BATCH_COUNT;
        batch.lines.items = lines->items + at;
        batch.lines.count = batch.last ? lines->count - at : BATCH_COUNT;
        reply = rig_ask((msg_t){MSG_IMPORT, .import = batch});
        batch.after = batch.lines.items[batch.lines.count - 1].line;
    }
    return reply.type == MSG_COPIED ? reply.copied.session : NULL;
}

/* The imported session brings no mode, rule, server or work with it, and it can be forked. */
static void promise_harmless(const char *id)
{
    msg_t reply = rig_ask((msg_t){MSG_FIND, .find = {.session = id}});
    PROMISE(reply.type == MSG_FOUND, "%s is not there", id);
    const session_t *session = &reply.found.session;
    PROMISE(session->mode == MODE_ASK && !session->allow.count && !session->granted.count &&
                !session->servers && !session->spent.known,
            "%s has brought settings", id);
    for (role_t role = 1; role < kind_role.count; role++)
        PROMISE(!session_needs(session, role), "%s has work", enum_name(&kind_role, role));
    msg_t fork = rig_ask((msg_t){MSG_FORK, .fork = {.key = "fork", .session = id}});
    PROMISE(session->agent || fork.type == MSG_COPIED, "%s", fork.refused.reason);
}

/* Returns whether the file was imported. */
static bool import(arena_t *arena, bytes_t input)
{
    exported_list_t lines = read_file(arena, input);
    if (!lines.count)
        return false;
    rig_start(arena);
    const char *session = send_all(&lines);
    if (session)
        promise_harmless(session);
    size_t session_count = rig_promise_sound();
    PROMISE(session || !session_count, "a part of a refused file was imported");
    return session;
}

static void run(arena_t *arena, bytes_t input)
{
    import(arena, input);
}

static void add_seeds(arena_t *arena, inputs_t *seeds)
{
    const char *opening = text_replace(arena, RUNNING, "'", "\"");
    arena_t *own = arena_new();
    PROMISE(import(own, (bytes_t){opening, strlen(opening)}),
            "the opening of the seeds is out of date");
    arena_destroy(&own);
    sample_events(arena, seeds, opening);
}

const target_t target_import = {"import", run, add_seeds};
