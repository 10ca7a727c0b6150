/* troupe log: events as they are read, a page at a time, so that memory does not grow with them. */
#include "proto/base/text.h"
#include "proto/session.h"
#include "proto/tools.h"
#include "tools/cli/cli.h"
#include "tools/cli/output.h"
#include "tools/cli/words.h"

#include <inttypes.h>

static struct {
    follow_msg_t query;
    bool all;
    bool json;
} given;

typedef struct {
    cli_t *cli;
    follower_t follower;
    int indent;      /* of an entry's further lines */
    size_t newlines; /* held back, until more text shows that they do not end the entry */
    char *reply;     /* names the pieces that the open entry joins */
    bool open;
    int code;
} printer_t;

/* What each event says, in words. Those with no row show their fields. */

typedef const char *describe_fn(arena_t *arena, const event_t *event);

static const char *describe_fields(arena_t *arena, const event_t *event)
{
    buf_t text = {0};
    const char *fields = (const char *)event + kind_event.variant_offset;
    for (const field_t *field = record_variant(&kind_event, event)->fields(); field->name;
         field++) {
        const void *value = fields + field->offset;
        if (record_is_empty(field->kind, value))
            continue;
        buf_printf(&text, "%s%s=", text.size ? " " : "", field->name);
        if (field->kind->shape == SHAPE_STR)
            buf_puts(&text, text_line(arena, *(const str_t *)value, KIB / 8));
        else if (field->kind->shape == SHAPE_ENUM)
            buf_puts(&text, enum_name(field->kind, *(const unsigned *)value));
        else
            record_put_json(&text, field->kind, value);
    }
    return buf_finish(&text, arena);
}

static const char *describe_prompt(arena_t *arena, const event_t *event)
{
    const prompt_event_t *prompt = &event->prompt;
    buf_t text = {0};
    if (!text_equal(prompt->origin, ORIGIN_USER))
        buf_printf(&text, "(from %s) ", prompt->origin);
    LIST_EACH (attachment, &prompt->attachments)
        buf_printf(&text, "[%s] ", attachment->name ? attachment->name : "attachment");
    buf_printf(&text, "%s%s", prompt->shell ? "!" : "", prompt->text);
    return buf_finish(&text, arena);
}

static const char *describe_context(arena_t *arena, const event_t *event)
{
    return arena_printf(arena, "%zu bytes of system prompt, %zu of tools",
                        strlen(event->context.system), strlen(event->context.tools));
}

static const char *describe_piece(arena_t *arena, const event_t *event)
{
    (void)arena;
    return event->text.text;
}

static const char *describe_reply_end(arena_t *arena, const event_t *event)
{
    return words_usage(arena, &event->message_ended.usage, event->message_ended.cost);
}

static const char *describe_call(arena_t *arena, const event_t *event)
{
    const tool_called_event_t *called = &event->tool_called;
    const char *command = json_str(json_parse_object(arena, called->input), "command");
    return arena_printf(arena, "%s %s %s", called->call, called->name,
                        command ? command : text_line(arena, called->input, KIB / 4));
}

static const char *describe_start(arena_t *arena, const event_t *event)
{
    (void)arena;
    return event->tool_started.call;
}

static const char *describe_result(arena_t *arena, const event_t *event)
{
    const tool_finished_event_t *finished = &event->tool_finished;
    return arena_printf(arena, "%s %s\n%s", finished->call, words_result(arena, finished),
                        finished->diff ? finished->diff : finished->output);
}

static const char *describe_request(arena_t *arena, const event_t *event)
{
    const request_opened_event_t *opened = &event->request_opened;
    bool says_more = opened->detail && !text_ends(opened->summary, opened->detail);
    return arena_printf(arena, "%s %s (%s)\n%s", opened->request, opened->summary,
                        str_list_join(&opened->options, ", ", arena),
                        says_more ? opened->detail : "");
}

static const char *describe_interruption(arena_t *arena, const event_t *event)
{
    (void)arena;
    return words_interruption(&event->turn_interrupted);
}

static const char *describe_end(arena_t *arena, const event_t *event)
{
    const turn_ended_event_t *ended = &event->turn_ended;
    bool by_user = ended->status == TURN_STOPPED && ended->reason == REASON_USER;
    const char *more =
        ended->message ? ended->message : words_usage(arena, &ended->usage, ended->cost);
    return arena_printf(arena, "%s: %s", enum_name(&kind_turn_status, ended->status),
                        by_user ? "Interrupted" : more);
}

static const char *describe_notice(arena_t *arena, const event_t *event)
{
    (void)arena;
    return event->type == EVENT_NOTICE ? event->notice.text : event->damaged.text;
}

static describe_fn *const describers[EVENT_COUNT] = {
    [EVENT_PROMPT] = describe_prompt,
    [EVENT_CONTEXT] = describe_context,
    [EVENT_TEXT] = describe_piece,
    [EVENT_THOUGHT] = describe_piece,
    [EVENT_MESSAGE_ENDED] = describe_reply_end,
    [EVENT_TOOL_CALLED] = describe_call,
    [EVENT_TOOL_STARTED] = describe_start,
    [EVENT_TOOL_FINISHED] = describe_result,
    [EVENT_REQUEST_OPENED] = describe_request,
    [EVENT_TURN_INTERRUPTED] = describe_interruption,
    [EVENT_TURN_ENDED] = describe_end,
    [EVENT_NOTICE] = describe_notice,
    [EVENT_DAMAGED] = describe_notice,
};

/* Entries: a heading, and text whose further lines are indented, so that none can pass for one. */

static void close_entry(printer_t *self)
{
    if (self->open)
        buf_putc(out_buffer(), '\n');
    self->open = false;
    self->newlines = 0;
    mem_assign(&self->reply, NULL);
}

static void open_entry(printer_t *self, arena_t *arena, const event_t *event)
{
    buf_t *out = out_buffer();
    close_entry(self);
    size_t start = out->size;
    buf_printf(out, "%6" PRId64 "  %s  ", event->seq, words_time(arena, event->time, "%T"));
    if (given.all)
        buf_printf(out, "%s  ", event->session ? event->session : "-");
    buf_printf(out, "%3s  ", event->turn ? arena_printf(arena, "#%" PRId64, event->turn) : "");
    self->indent = (int)(out->size - start) + 2;
    buf_printf(out, "%-16s  ", enum_name(&kind_event_type, event->type));
    self->open = true;
}

static void add_text(printer_t *self, arena_t *arena, const char *text)
{
    buf_t *out = out_buffer();
    for (const char *at = text_escaped(arena, text); *at; at++) {
        if (*at == '\n') {
            self->newlines++;
            continue;
        }
        for (; self->newlines; self->newlines--)
            buf_printf(out, "\n%*s", self->newlines == 1 ? self->indent : 0, "");
        buf_putc(out, *at);
    }
}

static void print_entry(printer_t *self, arena_t *arena, const event_t *event)
{
    const char *reply = event_is_piece(event) ? arena_printf(arena, "%s %s %u", event->session,
                                                             event->text.message, event->type)
                                              : NULL;
    if (!reply || !text_equal(reply, self->reply))
        open_entry(self, arena, event);
    describe_fn *describe = describers[event->type] ? describers[event->type] : describe_fields;
    add_text(self, arena, describe(arena, event));
    mem_assign(&self->reply, reply);
    if (!reply)
        close_entry(self);
}

static void on_event(void *context, const event_t *event)
{
    printer_t *self = context;
    if (given.json)
        out_json(&kind_event, event);
    else
        print_entry(self, client_peer(self->cli->client)->scratch, event);
    if (event->type == EVENT_DAMAGED)
        self->code = err_set(&self->cli->err, "%s", event->damaged.text);
}

static void on_refused(void *context, const refused_msg_t *refusal)
{
    printer_t *self = context;
    self->code = err_set(&self->cli->err, "%s", refusal->reason);
}

static int run(cli_t *cli)
{
    static const follower_ops_t ops = {.on_event = on_event, .on_refused = on_refused};
    if (given.all && cli->operands.count)
        return cli_usage(cli, "--all stands in place of an ID; give one of them");
    const session_t *session = given.all ? NULL : cli_session(cli);
    if (given.all ? cli_connect(cli) != 0 : !session)
        return -1;
    given.query.session = session ? session->id : NULL;

    printer_t self = {.cli = cli};
    follower_start(&self.follower, client_peer(cli->client), &given.query, &ops, &self);
    while (self.follower.query) {
        if (cli_step(cli) != 0) {
            follower_stop(&self.follower);
            self.code = -1;
        }
    }
    close_entry(&self);
    return self.code;
}

const command_t command_log = {
    .name = "log",
    .operands = "[ID]",
    .operand_max = 1,
    .summary = "Print a session's events",
    .example = "troupe log fix --follow --json | jq -c 'select(.type == \"turn.ended\")'",
    .options =
        (const option_t[]){
            {"follow", 'f', NULL, option_flag, &given.query.wait, "Go on with events as they come"},
            {"after", 0, "SEQ", option_seq, &given.query.after, "Start after this event"},
            {"all", 0, NULL, option_flag, &given.all, "The events of every session"},
            {"json", 0, NULL, option_flag, &given.json, "Print each as a line of JSON"},
            {0},
        },
    .run = run,
};
