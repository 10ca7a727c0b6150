#include "tools/client/sessions/summary.h"

#include "proto/base/json.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/session/review/review.h"
#include "proto/session/session.h"
#include "tools/client/format.h"

#include <inttypes.h>

static turn_status_t last_status(const session_t *session)
{
    const turn_t *open = session_turn(session, session->turn_count);
    if (!open)
        return session->last.status;
    return open == session_current(session) && session->run.started ? TURN_RUNNING : TURN_QUEUED;
}

const char *summary_retry_reason(const session_t *session)
{
    if (!session_retry_at(session).known)
        return NULL;
    return session->run.retry_cause ? session->run.retry_cause : "a request to the model failed";
}

void summary_put_member(buf_t *out, const char *key, const kind_t *kind, const void *value)
{
    json_put_key(out, key);
    record_put_json(out, kind, value);
}

void summary_put_json(buf_t *out, arena_t *arena, const session_t *session)
{
    json_format(out,
                "{'id':%s,'name':%s,'title':%s,'cwd':%s,'status':%s,'updated':%i,'revision':%i",
                session->id, session->name, session->title ? session->title : "", session->cwd,
                session_status(session), session->updated, session->revision);
    json_format(out, ",'tasks':%i", (int64_t)session_task_count(session));
    summary_put_member(out, "cost", &kind_dollars, &session->cost);
    json_format(out, ",'agent':%s,'parent':%s", session->agent, session->parent);
    const diffstat_t *changes = &session->changes;
    json_format(out, ",'model':%s,'branch':%s,'changes':", session->model,
                session->worktree.branch);
    json_format(out, changes->files.known ? "{'files':%i,'added':%i,'removed':%i}" : "null",
                changes->files.value, changes->added, changes->removed);
    json_format(out, ",'check':%s,'merged':%b,'review':%b,'last_turn':", summary_check(session),
                session->merged, review_is_awaited(session));
    json_format(out, session->turn_count ? "{'turn':%i,'status':%s}" : "null", session->turn_count,
                enum_name(&kind_turn_status, last_status(session)));
    maybe_t retry_at = session_retry_at(session);
    summary_put_member(out, "retry_at", &kind_maybe, &retry_at);
    json_format(out, ",'retry_reason':%s,'requests':[", summary_retry_reason(session));
    call_list_t requests = session_requests(session, arena);
    LIST_EACH (call, &requests) {
        json_put_comma(out);
        json_format(out, "{'request':%s,'kind':%s,'summary':%s}", call->request,
                    enum_name(&kind_request_kind, call->kind), call->summary);
    }
    buf_putc(out, ']');
}

const char *summary_state(const session_t *session)
{
    const char *status = session_status(session);
    if (!text_equal(status, "idle"))
        return status;
    if (session->last.status > TURN_COMPLETED)
        return enum_name(&kind_turn_status, session->last.status);
    if (review_is_awaited(session))
        return "review";
    return session->merged ? "merged" : status;
}

const char *summary_status(arena_t *arena, const session_t *session)
{
    const char *state = summary_state(session);
    size_t tasks = session_task_count(session);
    return tasks ? ARENA_CONCAT(arena, state, ", ", format_count(arena, tasks, "task")) : state;
}

const char *summary_changes(arena_t *arena, const session_t *session)
{
    const diffstat_t *changes = &session->changes;
    if (!changes->files.known)
        return NULL;
    if (!changes->files.value)
        return "no change";
    return arena_printf(arena, "%s +%" PRId64 " -%" PRId64,
                        format_count(arena, (size_t)changes->files.value, "file"), changes->added,
                        changes->removed);
}

const char *summary_check(const session_t *session)
{
    const checked_t *checked = &session->checked;
    if (!checked->end || checked->outdated || checked->end == ROUND_STOPPED)
        return NULL;
    return checked->end == ROUND_PASSED ? "passed" : "failed";
}

const char *summary_note(arena_t *arena, const session_t *session)
{
    call_list_t requests = session_requests(session, arena);
    if (requests.count)
        return arena_printf(arena, "asks: %s", requests.items->summary);
    maybe_t retry_at = session_retry_at(session);
    if (retry_at.known)
        return arena_printf(arena, "tries again at %s: %s",
                            format_time(arena, retry_at.value, "%T"),
                            summary_retry_reason(session));
    return session->turns.count ? NULL : session->last.message;
}

static void add_with_subagents(arena_t *arena, session_list_t *nested, const session_t *session,
                               map_t *subagents)
{
    *LIST_PUSH(arena, nested) = *session;
    const session_list_t *own = map_get(subagents, session->id);
    LIST_EACH (subagent, own)
        add_with_subagents(arena, nested, subagent, subagents);
}

session_list_t summary_nest(arena_t *arena, const session_list_t *sessions)
{
    map_t *subagents = map_new(); /* a list for each of the sessions */
    LIST_EACH (session, sessions)
        map_put(subagents, session->id, arena_alloc(arena, sizeof(session_list_t)));
    session_list_t tops = {0};
    LIST_EACH (session, sessions) {
        session_list_t *siblings = session->parent ? map_get(subagents, session->parent) : NULL;
        session_list_t *list = siblings ? siblings : &tops;
        *LIST_PUSH(arena, list) = *session;
    }
    session_list_t nested = {0};
    LIST_EACH (top, &tops)
        add_with_subagents(arena, &nested, top, subagents);
    map_destroy(&subagents, NULL);
    return nested;
}
