/* troupe log: events as they are read, a page at a time, so that memory does not grow with them. */
#include "proto/base/text.h"
#include "proto/session/session.h"
#include "tools/client/format.h"
#include "tools/client/requests.h"
#include "tools/cmdline/cli.h"
#include "tools/cmdline/output.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    TYPE_WIDTH = sizeof "session.created" - 1,
    TEXT_WIDTH_MIN = 40,
    NARROW_INDENT = 8,
    WIDE_CHARACTER = 2
};

static struct {
    follow_msg_t query;
    bool all;
    bool json;
} given;

typedef struct {
    cli_t *cli;
    follower_t follower;
    size_t screen; /* the terminal's width, or SIZE_MAX */
    size_t column;
    size_t indent;   /* of an entry's further lines */
    size_t newlines; /* held back, until more text shows that they do not end the entry */
    char *reply;     /* identifies the reply whose pieces the open entry joins, or NULL */
    char *day;       /* of the latest entry */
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
    buf_printf(&text, "%s%s", prompt->shell ? "!" : "",
               prompt->typed ? prompt->typed : prompt->text);
    return buf_finish(&text, arena);
}

static const char *describe_context(arena_t *arena, const event_t *event)
{
    return arena_printf(arena, "%zu bytes of system prompt, %zu of tools",
                        strlen(event->context.system), strlen(event->context.tools));
}

static const char *describe_settings(arena_t *arena, const event_t *event)
{
    const settings_t *settings = &event->settings.settings;
    const rules_t *rules = &settings->rules;
    return arena_printf(arena, "%s, %zu rules", settings->model ? settings->model : "no model",
                        rules->allow.count + rules->ask.count + rules->deny.count);
}

static const char *describe_piece(arena_t *arena, const event_t *event)
{
    (void)arena;
    return event->text.text;
}

static const char *describe_reply_end(arena_t *arena, const event_t *event)
{
    return format_usage(arena, &event->message_ended.usage, event->message_ended.cost);
}

static const char *describe_call(arena_t *arena, const event_t *event)
{
    const tool_called_event_t *called = &event->tool_called;
    const char *command = format_command(arena, json_parse_object(arena, called->input));
    return arena_printf(arena, "%s %s %s", called->call, called->name,
                        command ? command : text_line(arena, called->input, KIB / 4));
}

static const char *in_sandbox(confinement_t sandbox)
{
    return !sandbox                        ? ""
           : sandbox == CONFINED_READ_ONLY ? " in the sandbox, read-only"
                                           : " in the sandbox";
}

static const char *describe_start(arena_t *arena, const event_t *event)
{
    const tool_started_event_t *started = &event->tool_started;
    return ARENA_CONCAT(arena, started->call, in_sandbox(started->sandbox));
}

static const char *describe_result(arena_t *arena, const event_t *event)
{
    const tool_finished_event_t *finished = &event->tool_finished;
    return arena_printf(arena, "%s %s\n%s", finished->call, format_result(arena, finished),
                        finished->diff ? finished->diff : finished->output);
}

static const char *describe_script(arena_t *arena, const event_t *event)
{
    const script_t *script = &event->script_due.script;
    return arena_printf(arena, "%s %s%s: %s", script->id,
                        enum_name(&kind_script_kind, script->kind), in_sandbox(script->sandbox),
                        script->command);
}

static const char *describe_script_end(arena_t *arena, const event_t *event)
{
    const script_ended_event_t *ended = &event->script_ended;
    const char *code = format_number(arena, ended->exit);
    return arena_printf(arena, "%s %s%s\n%s", ended->script, code ? "exit " : "did not finish",
                        code ? code : "", ended->output ? ended->output : "");
}

static const char *describe_round(arena_t *arena, const event_t *event)
{
    return format_round(arena, event->check_ended.end, event->check_ended.round);
}

static const char *describe_request(arena_t *arena, const event_t *event)
{
    const request_opened_event_t *opened = &event->request_opened;
    return arena_printf(arena, "%s %s (%s)\n%s", opened->request, opened->summary,
                        str_list_join(&opened->options, ", ", arena), request_detail(opened));
}

static const char *describe_interruption(arena_t *arena, const event_t *event)
{
    (void)arena;
    return format_interruption(&event->turn_interrupted);
}

static const char *describe_end(arena_t *arena, const event_t *event)
{
    const turn_ended_event_t *ended = &event->turn_ended;
    bool by_user = ended->status == TURN_STOPPED && ended->reason == REASON_USER;
    const char *more =
        ended->message ? ended->message : format_usage(arena, &ended->usage, ended->cost);
    return arena_printf(arena, "%s: %s", enum_name(&kind_turn_status, ended->status),
                        by_user ? "Interrupted" : more);
}

static const char *describe_notice(arena_t *arena, const event_t *event)
{
    (void)arena;
    return event->type == EVENT_NOTICE ? event->notice.text : event->damaged.text;
}

static describe_fn *const describers[EVENT_COUNT] = {
    [EVENT_PROMPT] = describe_prompt,           [EVENT_CONTEXT] = describe_context,
    [EVENT_SETTINGS] = describe_settings,       [EVENT_TEXT] = describe_piece,
    [EVENT_THOUGHT] = describe_piece,           [EVENT_MESSAGE_ENDED] = describe_reply_end,
    [EVENT_TOOL_CALLED] = describe_call,        [EVENT_TOOL_STARTED] = describe_start,
    [EVENT_TOOL_FINISHED] = describe_result,    [EVENT_SCRIPT_DUE] = describe_script,
    [EVENT_SCRIPT_ENDED] = describe_script_end, [EVENT_CHECK_ENDED] = describe_round,
    [EVENT_REQUEST_OPENED] = describe_request,  [EVENT_TURN_INTERRUPTED] = describe_interruption,
    [EVENT_TURN_ENDED] = describe_end,          [EVENT_NOTICE] = describe_notice,
    [EVENT_DAMAGED] = describe_notice,
};

static style_t style_of(const event_t *event)
{
    static const style_t styles[EVENT_COUNT] = {
        [EVENT_PROMPT] = STYLE_BOLD,           [EVENT_REQUEST_OPENED] = STYLE_NOTE,
        [EVENT_TURN_INTERRUPTED] = STYLE_NOTE, [EVENT_NOTICE] = STYLE_NOTE,
        [EVENT_DAMAGED] = STYLE_BAD,
    };
    if (event->type == EVENT_TURN_ENDED && event->turn_ended.status == TURN_STOPPED)
        return STYLE_NOTE;
    if (event->type == EVENT_TURN_ENDED)
        return event->turn_ended.status == TURN_FAILED ? STYLE_BAD : STYLE_GOOD;
    if (event->type == EVENT_CHECK_ENDED)
        return event->check_ended.end == ROUND_PASSED ? STYLE_GOOD : STYLE_BAD;
    if (event->type == EVENT_TOOL_FINISHED && event->tool_finished.status != RESULT_OK)
        return STYLE_BAD;
    return styles[event->type];
}

/* An entry is a heading and a text. The text's further lines are indented, so that none of them can
 * pass for a heading. */

static void close_entry(printer_t *self)
{
    if (self->open)
        buf_putc(out_buffer(), '\n');
    self->open = false;
    self->newlines = 0;
    mem_assign(&self->reply, NULL);
}

/* An entry has only its time, so a line says when the day has changed. */
static void mark_day(printer_t *self, arena_t *arena, const event_t *event)
{
    const char *day = format_time(arena, event->time, "%F, %A\n");
    if (event->time && out_is_terminal() && !text_equal(day, self->day))
        out_styled(STYLE_DIM, day);
    mem_assign(&self->day, day);
}

static void open_entry(printer_t *self, arena_t *arena, const event_t *event)
{
    close_entry(self);
    mark_day(self, arena, event);
    const char *session =
        given.all ? arena_printf(arena, "%s  ", event->session ? event->session : "-") : "";
    const char *turn = event->turn ? arena_printf(arena, "#%" PRId64, event->turn) : "";
    const char *place = arena_printf(arena, "%6" PRId64 " %s %s%3s  ", event->seq,
                                     format_time(arena, event->time, "%T"), session, turn);
    const char *type = enum_name(&kind_event_type, event->type);
    out_styled(STYLE_DIM, place);
    out_styled(style_of(event), type);
    self->column = strlen(place) + strlen(type);
    self->indent = strlen(place) + MAX(strlen(type), TYPE_WIDTH) + 1;
    /* Where that leaves too little room, the text goes below. */
    if (self->indent + TEXT_WIDTH_MIN > self->screen) {
        self->indent = NARROW_INDENT;
        self->newlines = 1;
    }
    self->open = true;
}

static size_t room_left(const printer_t *self)
{
    return self->screen - MIN(self->column, self->screen);
}

/* At a terminal, a word with the space before it; in a pipe, a whole line. */
static void add_word(printer_t *self, arena_t *arena, style_t style, const char *word)
{
    buf_t *out = out_buffer();
    while (*word) {
        bool overflows = word[text_fit(word, room_left(self))];
        if (overflows && self->column > self->indent && !self->newlines) {
            self->newlines = 1;
            word += *word == ' ';
        }
        for (; self->newlines; self->newlines--, self->column = 0)
            buf_putc(out, '\n');
        for (; self->column < self->indent; self->column++)
            buf_putc(out, ' ');
        const char *part =
            arena_copy(arena, word, text_fit(word, MAX(room_left(self), WIDE_CHARACTER)));
        out_styled(style, part);
        self->column += text_width(part);
        word += strlen(part);
    }
}

static void add_text(printer_t *self, arena_t *arena, style_t style, const char *text)
{
    text = text_escaped(arena, text);
    if (self->screen != SIZE_MAX)
        text = text_replace(arena, text, "\t", "    ");
    for (size_t size = 0; *text; text += size) {
        size = *text == '\n' ? 1 : 1 + strcspn(text + 1, self->screen == SIZE_MAX ? "\n" : " \n");
        if (*text == '\n')
            self->newlines++;
        else
            add_word(self, arena, style, arena_copy(arena, text, size));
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
    bool is_detail = !describers[event->type] || event->type == EVENT_CONTEXT ||
                     event->type == EVENT_SETTINGS || event->type == EVENT_THOUGHT;
    add_text(self, arena, is_detail ? STYLE_DIM : STYLE_PLAIN, describe(arena, event));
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
    if (given.query.wait)
        client_outlast_down(cli->client);

    printer_t self = {.cli = cli, .screen = out_columns()};
    follower_start(&self.follower, client_peer(cli->client), &given.query, &ops, &self);
    while (follower_is_running(&self.follower)) {
        if (cli_step(cli) != 0) {
            follower_stop(&self.follower);
            self.code = -1;
        }
    }
    close_entry(&self);
    free(self.day);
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
