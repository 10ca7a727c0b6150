#include "tools/web/transcript/live.h"

#include "proto/base/text.h"
#include "proto/session/session.h"
#include "proto/session/tools.h"
#include "tools/client/requests.h"

enum { QUEUED_SHOWN_COUNT_MAX = 100, LINE_SIZE_MAX = 400 };

static void put_strings(buf_t *out, const char *key, const str_list_t *strings)
{
    json_put_key(out, key);
    record_put_json(out, &kind_str_list, strings);
}

static str_list_t rules_added(const request_opened_event_t *opened, const char *answer)
{
    if (text_equal(answer, ANSWER_SESSION) && opened->session_rules.count)
        return opened->session_rules;
    bool adds = text_equal(answer, ANSWER_SESSION) || text_equal(answer, ANSWER_ALWAYS);
    return adds ? opened->rules : (str_list_t){0};
}

/* The tool decides, so that no command can pass itself off as a diff. */
static bool is_diff(const call_t *call, const request_opened_event_t *opened)
{
    return tool_named(call->name)->act == ACT_EDIT && opened->detail &&
           strstr(opened->detail, "@@ -");
}

static void put_request(buf_t *out, arena_t *arena, const session_t *state, const call_t *call,
                        const request_opened_event_t *opened)
{
    json_put_comma(out);
    json_format(out, "{'request':%s,'kind':%s,'summary':%s,'detail':%s,'is_diff':%b,'agent':%s",
                opened->request, enum_name(&kind_request_kind, opened->kind), opened->summary,
                opened->detail, is_diff(call, opened), opened->agent);
    put_strings(out, "options", &opened->options);
    json_format(out, ",'default':%s,'choices':[", opened->preset);
    choice_list_t choices = request_choices(arena, state, opened);
    LIST_EACH (choice, &choices) {
        if (!choice->answer)
            continue;
        str_list_t rules = rules_added(opened, choice->answer);
        json_put_comma(out);
        json_format(out, "{'answer':%s", choice->answer);
        put_strings(out, "rules", &rules);
        buf_putc(out, '}');
    }
    buf_puts(out, "]}");
}

static void put_queue(buf_t *out, arena_t *arena, const timeline_t *timeline)
{
    size_t count = 0;
    const queued_prompt_t *queued;
    TAILQ_FOREACH (queued, &timeline->queue, link) {
        if (++count > QUEUED_SHOWN_COUNT_MAX)
            break;
        const prompt_event_t *prompt = &queued->event->prompt;
        json_put_comma(out);
        json_format(out, "{'turn':%i,'text':%s,'steer':%b}", queued->event->turn,
                    text_line(arena, prompt->typed ? prompt->typed : prompt->text, LINE_SIZE_MAX),
                    prompt->steer);
    }
}

void live_put(buf_t *out, const session_t *state, const timeline_t *timeline, map_t *commands)
{
    arena_t *arena = arena_new();
    json_format(out, ",'requests':[");
    call_list_t asking = session_requests(state, arena);
    LIST_EACH (call, &asking) {
        const request_opened_event_t *opened = timeline_request(timeline, call->request);
        if (opened)
            put_request(out, arena, state, call, opened);
    }
    json_format(out, "],'queue':[");
    put_queue(out, arena, timeline);
    json_format(out, "],'tasks':[");
    LIST_EACH (running, &state->background) {
        if (!running->task)
            continue;
        const char *command = map_get(commands, running->task);
        json_put_comma(out);
        json_format(out, "{'task':%s,'command':%s}", running->task,
                    text_line(arena, command ? command : "", LINE_SIZE_MAX));
    }
    buf_putc(out, ']');
    str_list_t subagents = {0};
    LIST_EACH (subagent, &state->subagents)
        *LIST_PUSH(arena, &subagents) = subagent->agent;
    put_strings(out, "subagents", &subagents);
    arena_destroy(&arena);
}
