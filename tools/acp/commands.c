#include "tools/acp/commands.h"

#include "proto/base/text.h"
#include "proto/session/session.h"
#include "tools/acp/open_session.h"
#include "tools/client/slash_commands.h"

#define SPACES " \t\r\n"
#define UNDO_PROMPT "/undo"
#define UNDO_OPTIONS "[--undo] [--files] [--chat] [--force]"

static const slash_offer_t built_in[] = {
    {"compact", "Replace the conversation with a summary", "[FOCUS]"},
    {"undo", "Take back the last turn, files and all; or with --undo redo it", UNDO_OPTIONS},
};

/* Offering. */

static void put_offer(buf_t *out, const slash_offer_t *offer)
{
    json_put_comma(out);
    json_format(out, "{'name':%s,'description':%s,'input':{'hint':%s}}", offer->name,
                offer->description ? offer->description : "", offer->hint ? offer->hint : "");
}

static void tell_if_changed(open_session_t *open)
{
    commands_t *self = &open->commands;
    arena_t *arena = open->editor->scratch;
    if (open->state->agent)
        return;
    config_t config = editor_lenient_config(open->editor);
    slash_offer_list_t offers = slash_commands_offer(arena, &config, session_origin(open->state));
    server_prompt_list_t prompts = known_prompts_copy(&self->prompts, arena);
    slash_commands_add_prompts(arena, &prompts, &offers);
    buf_t out = {0};
    for (size_t i = 0; i < ARRAY_COUNT(built_in); i++)
        put_offer(&out, &built_in[i]);
    LIST_EACH (offer, &offers)
        put_offer(&out, offer);
    const char *rows = buf_finish(&out, arena);
    if (!text_equal(rows, self->told))
        editor_update(open->editor, open->id, "available_commands_update",
                      ",'availableCommands':[%j]", rows);
    mem_assign(&self->told, rows);
}

void commands_offer(open_session_t *open)
{
    mem_assign(&open->commands.told, NULL);
    tell_if_changed(open);
}

/* Zed may drop an update that closely follows the response to `session/new`, so the first prompt
 * brings the list again. */
void commands_refresh(open_session_t *open)
{
    (open->commands.has_prompted ? tell_if_changed : commands_offer)(open);
    open->commands.has_prompted = true;
}

void commands_learn(open_session_t *open, const event_t *event)
{
    if (known_prompts_learn(&open->commands.prompts, event) && !open->replay)
        tell_if_changed(open);
}

/* Until the first list is sent, the editor may not know of the session. */
static void on_prompts_found(void *context)
{
    open_session_t *open = context;
    if (open->commands.told)
        tell_if_changed(open);
}

void commands_find_prompts(open_session_t *open)
{
    known_prompts_find(&open->commands.prompts, open->editor->peer, open->state,
                       session_origin(open->state), on_prompts_found, open);
}

void commands_clear(commands_t *self)
{
    known_prompts_clear(&self->prompts);
    free(self->told);
    *self = (commands_t){0};
}

/* Running. */

/* What follows the command, or NULL if the draft does not call it. */
static const char *arguments_of(const open_session_t *open, const draft_t *draft,
                                const char *command)
{
    const char *text = draft->prompt.text;
    size_t size = strcspn(text, SPACES);
    bool is_call = !open->state->agent && size == strlen(command) && text_starts(text, command);
    return is_call ? text + size : NULL;
}

/* An editor may add the open file to any prompt, and a summary has no use for it. */
void commands_read_compact(const open_session_t *open, draft_t *draft)
{
    if (!arguments_of(open, draft, COMPACT_PROMPT))
        return;
    draft->prompt.compact = true;
    draft->prompt.attachments = (attachment_list_t){0};
}

static int read_undo_options(char *words, rewind_msg_t *rewind, err_t *err)
{
    for (const char *word; (word = strtok_r(words, SPACES, &words));) {
        if (text_equal(word, "--undo"))
            rewind->undo = true;
        else if (text_equal(word, "--files"))
            rewind->files = true;
        else if (text_equal(word, "--chat"))
            rewind->chat = true;
        else if (text_equal(word, "--force"))
            rewind->force = true;
        else
            return err_set(err, UNDO_PROMPT " takes only " UNDO_OPTIONS ", not \"%.100s\"", word);
    }
    return 0;
}

static void on_undo_report(void *context, report_t kind, const char *text)
{
    const op_t *op = context;
    if (kind != REPORT_HINT)
        editor_remark(op->editor, op->open->id, editor_verbatim(op->arena, text));
}

static void on_undo_end(void *context, const msg_t *reply, const err_t *err)
{
    op_t *op = context;
    if (!err) {
        op_reply(op, "{'stopReason':'end_turn'}");
        return;
    }
    op->open->commands.is_undoing = false;
    op_fail(op, JSONRPC_INTERNAL_ERROR, "%s%s",
            reply ? "" : "it may or may not be done: ", err->text);
}

bool commands_take_undo(op_t *op, const draft_t *draft)
{
    static const operation_ops_t ops = {on_undo_report, on_undo_end, CLIENT_TIMEOUT_MS,
                                        .wakes_host = true, .forgives_config = true};
    const char *arguments = arguments_of(op->open, draft, UNDO_PROMPT);
    if (!arguments)
        return false;
    msg_t msg = {MSG_REWIND, .rewind.session = op->open->id};
    err_t err;
    if (read_undo_options(arena_strdup(op->arena, arguments), &msg.rewind, &err) != 0) {
        op_fail(op, JSONRPC_INVALID_PARAMS, "%s", err.text);
        return true;
    }
    op->open->commands.is_undoing = true;
    op->operation = (client_op_t){op->editor->client, &ops, .context = op};
    operation_send(&op->operation, &msg, NULL);
    return true;
}
