#include "tools/cli/view/summary.h"

#include "proto/base/json.h"
#include "proto/base/text.h"
#include "proto/session/session.h"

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
    json_format(out, ",'branch':%s,'last_turn':", session->worktree.branch);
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
    bool went_wrong = text_equal(status, "idle") && session->last.status > TURN_COMPLETED;
    return went_wrong ? enum_name(&kind_turn_status, session->last.status) : status;
}

const char *summary_status(arena_t *arena, const session_t *session)
{
    const char *state = summary_state(session);
    size_t tasks = session_task_count(session);
    return tasks ? arena_printf(arena, "%s, %zu task%s", state, tasks, tasks > 1 ? "s" : "")
                 : state;
}

style_t summary_style(const char *state)
{
    static const struct {
        const char *state;
        style_t style;
    } styles[] = {{"waiting", STYLE_NOTE},
                  {"failed", STYLE_BAD},
                  {"running", STYLE_GOOD},
                  {"queued", STYLE_GOOD},
                  {"rewound", STYLE_DIM}};
    for (size_t i = 0; i < ARRAY_COUNT(styles); i++)
        if (text_equal(styles[i].state, state))
            return styles[i].style;
    return STYLE_PLAIN;
}
