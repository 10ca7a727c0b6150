#include "tools/chat/detail/meter.h"

#include "proto/base/text.h"
#include "proto/session/session.h"
#include "proto/wire/estimate.h"
#include "tools/client/format.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { NAME_COLUMNS = 22, BAR_COLUMNS = 20, LARGEST_COUNT = 3 };

static const char *const share_names[SHARE_COUNT] = {
    [SHARE_SYSTEM] = "System prompt",    [SHARE_INSTRUCTIONS] = "Instructions, skills",
    [SHARE_TOOLS] = "Built-in tools",    [SHARE_SERVER_TOOLS] = "MCP tools",
    [SHARE_SUMMARY] = "Summary",         [SHARE_PROMPTS] = "Prompts",
    [SHARE_ATTACHMENTS] = "Attachments", [SHARE_REPLIES] = "Replies and calls",
    [SHARE_RESULTS] = "Tool results",    [SHARE_NOTES] = "Notes from troupe",
};

/* Counting. */

static void add(meter_t *self, const event_t *event, portion_t portion)
{
    portion_t *last = self->portions.count ? &self->portions.items[self->portions.count - 1] : NULL;
    portion.turn = event->turn;
    if (last && portion.share == SHARE_REPLIES && last->share == SHARE_REPLIES &&
        last->turn == portion.turn)
        last->size += portion.size;
    else
        *LIST_PUSH(self->arena, &self->portions) = portion;
}

static size_t size_of(const attachment_t *attachment)
{
    return attachment->text ? strlen(attachment->text) : IMAGE_SIZE_ESTIMATE;
}

static void add_prompt(meter_t *self, const event_t *event)
{
    if (!event->prompt.compact)
        add(self, event, (portion_t){SHARE_PROMPTS, .size = strlen(event->prompt.text)});
    LIST_EACH (attachment, &event->prompt.attachments)
        add(self, event,
            (portion_t){SHARE_ATTACHMENTS, .size = size_of(attachment),
                        .name = arena_strdup(self->arena, attachment->name)});
}

static void add_result(meter_t *self, const open_call_t *call, const event_t *event)
{
    const tool_finished_event_t *finished = &event->tool_finished;
    portion_t portion = {SHARE_RESULTS, .size = strlen(finished->output)};
    if (call)
        portion.name = ARENA_CONCAT(self->arena, call->name, " ", call->subject);
    LIST_EACH (attachment, &finished->attachments)
        portion.size += size_of(attachment);
    add(self, event, portion);
    LIST_EACH (instruction, &finished->instructions)
        add(self, event, (portion_t){SHARE_INSTRUCTIONS, .size = strlen(instruction->text)});
}

static void measure_fixed(meter_t *self, const context_event_t *context)
{
    size_t system_size = strlen(context->system);
    memset(self->fixed, 0, sizeof self->fixed);
    self->fixed[SHARE_INSTRUCTIONS] = MIN(self->instructions_size, system_size);
    self->fixed[SHARE_SYSTEM] = system_size - self->fixed[SHARE_INSTRUCTIONS];
    arena_t *arena = arena_new();
    json_object *tools = NULL;
    json_parse_wrapped(arena, context->tools, strlen(context->tools), &tools, &(err_t){0});
    for (size_t i = 0; i < json_count(tools); i++) {
        const char *name = json_str(json_at(tools, i), "name");
        self->fixed[name && text_starts(name, "mcp_") ? SHARE_SERVER_TOOLS : SHARE_TOOLS] +=
            strlen(json_text(arena, json_at(tools, i)));
    }
    arena_destroy(&arena);
}

void meter_add(meter_t *self, const timeline_t *timeline, const event_t *event)
{
    if (!self->arena)
        self->arena = arena_new();
    switch (event->type) {
    case EVENT_TURN_PREPARED:
        if (event->turn_prepared.instructions)
            self->instructions_size = strlen(event->turn_prepared.instructions);
        break;
    case EVENT_CONTEXT:
        measure_fixed(self, &event->context);
        break;
    case EVENT_PROMPT:
        add_prompt(self, event);
        break;
    case EVENT_TEXT:
        add(self, event, (portion_t){SHARE_REPLIES, .size = strlen(event->text.text)});
        break;
    case EVENT_TOOL_CALLED:
        add(self, event, (portion_t){SHARE_REPLIES, .size = strlen(event->tool_called.input)});
        break;
    case EVENT_TOOL_FINISHED:
        add_result(self, timeline_call(timeline, event->tool_finished.call), event);
        break;
    case EVENT_NOTE:
        add(self, event, (portion_t){SHARE_NOTES, .size = strlen(event->note.text)});
        break;
    case EVENT_COMPACTED:
        add(self, event,
            (portion_t){SHARE_SUMMARY, .size = strlen(event->compacted.summary),
                        .kept = event->compacted.kept.value});
        break;
    case EVENT_TURN_ENDED:
        if (event->turn_ended.usage.input)
            self->last_turn = (turn_ended_event_t){.usage = event->turn_ended.usage,
                                                   .cost = event->turn_ended.cost};
        break;
    case EVENT_AGENT_SPENT:
        self->subagents_cost.known |= event->agent_spent.cost.known;
        self->subagents_cost.value += event->agent_spent.cost.value;
        break;
    default:
        break;
    }
}

void meter_free(meter_t *self)
{
    arena_destroy(&self->arena);
    *self = (meter_t){0};
}

/* Reporting. */

/* What the model still gets: nothing of a rewound or refused turn, and of the messages before a
 * summary only those that it keeps. */
static portion_list_t in_context(const meter_t *self, arena_t *arena, const session_t *state)
{
    range_list_t left_out = session_left_out(state, arena);
    portion_list_t portions = {0};
    int64_t messages_left = INT64_MAX;
    bool has_summary = false;
    for (size_t i = self->portions.count; i-- && messages_left;) {
        const portion_t *portion = &self->portions.items[i];
        if (ranges_contain(&left_out, portion->turn) ||
            (has_summary && portion->share == SHARE_SUMMARY))
            continue;
        has_summary |= portion->share == SHARE_SUMMARY;
        *LIST_PUSH(arena, &portions) = *portion;
        if (portion->share == SHARE_SUMMARY)
            messages_left = portion->kept;
        else if (portion->share == SHARE_PROMPTS || portion->share == SHARE_REPLIES)
            messages_left--;
    }
    return portions;
}

static const char *tokens_in(arena_t *arena, size_t size)
{
    return size ? format_tokens(arena, (int64_t)howmany(size, TOKEN_SIZE)) : "0";
}

static void put_share(page_t *page, share_t share, size_t size, size_t total)
{
    line_t line = {0};
    line_printf(&line, ATTR_PLAIN, "  %-*s%6s %3zu%%  ", NAME_COLUMNS, share_names[share],
                tokens_in(page->arena, size), (100 * size + total / 2) / total);
    for (size_t i = 0; i < (BAR_COLUMNS * size + total / 2) / total; i++)
        line_add(&line, ATTR_CYAN, MARK(page->format, "■", "#"));
    page_put_cut(page, &line);
}

static int larger_first(const void *one, const void *other)
{
    size_t sizes[] = {((const portion_t *)one)->size, ((const portion_t *)other)->size};
    return (sizes[0] < sizes[1]) - (sizes[0] > sizes[1]);
}

static void put_largest(page_t *page, portion_list_t *portions)
{
    if (portions->count)
        qsort(portions->items, portions->count, sizeof *portions->items, larger_first);
    size_t count = 0;
    LIST_EACH (portion, portions) {
        if (!portion->name || ++count > LARGEST_COUNT)
            continue;
        line_t line = {0};
        line_printf(&line, ATTR_DIM, "  %-*s%6s  %s", NAME_COLUMNS, count == 1 ? "The largest" : "",
                    tokens_in(page->arena, portion->size), portion->name);
        page_put_cut(page, &line);
    }
}

void meter_put_context(const meter_t *self, const session_t *state, int64_t context_size,
                       page_t *page)
{
    arena_t *arena = page->arena;
    portion_list_t portions = in_context(self, arena, state);
    size_t sizes[SHARE_COUNT] = {0};
    memcpy(sizes, self->fixed, sizeof self->fixed);
    LIST_EACH (portion, &portions)
        sizes[portion->share] += portion->size;
    size_t total = 0;
    for (share_t share = 0; share < SHARE_COUNT; share++)
        total += sizes[share];

    page_say(page, ATTR_BOLD, 0, "About %s tokens%s%s, by the size of the text",
             tokens_in(arena, total), context_size ? " of " : "",
             context_size ? format_tokens(arena, context_size) : "");
    for (share_t share = 0; share < SHARE_COUNT; share++)
        if (sizes[share])
            put_share(page, share, sizes[share], total);
    put_largest(page, &portions);
    if (state->context > 0)
        page_say(page, ATTR_DIM, 0, "The provider counted %s in the latest request and its reply",
                 format_tokens(arena, state->context));
}

static void put_cost(page_t *page, const char *name, const char *text)
{
    line_t line = {0};
    line_printf(&line, ATTR_BOLD, "  %-11s", name);
    line.hang = line.columns;
    line_add(&line, ATTR_PLAIN, text);
    page_put_wrapped(page, &line);
}

void meter_put_cost(const meter_t *self, const session_t *state, page_t *page)
{
    arena_t *arena = page->arena;
    const char *cost = format_cost(arena, state->replies ? state->cost : (dollars_t){true, 0});
    if (!cost && state->spent.value > 0)
        cost = ARENA_CONCAT(arena, "at least ", format_cost(arena, state->spent),
                            ", since some replies have no price");
    put_cost(page, "Cost",
             cost ? cost : "unknown; give the model a price in the config's \"models\"");
    if (self->subagents_cost.known)
        put_cost(page, "Subagents",
                 ARENA_CONCAT(arena, format_cost(arena, self->subagents_cost), " of that"));
    if (state->budget.cost.known)
        put_cost(page, "Limit", format_cost(arena, state->budget.cost));
    put_cost(page, "Used", format_usage(arena, &state->usage, (dollars_t){0}));
    if (self->last_turn.usage.input)
        put_cost(page, "Last turn",
                 format_usage(arena, &self->last_turn.usage, self->last_turn.cost));
}
