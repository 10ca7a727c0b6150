#include "tools/chat/chat.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/session/session.h"
#include "store/config/models.h"
#include "store/process/bubblewrap.h"
#include "tools/chat/term/excerpt.h"
#include "tools/client/job/tracker.h"
#include "tools/client/sandboxing.h"
#include "tools/client/slash_commands.h"
#include "tools/cmdline/operations.h"
#include "tools/cmdline/output.h"

#include <stdarg.h>

const char *chat_folder(const chat_t *self)
{
    return self->state ? self->state->cwd : self->folder;
}

session_mode_t chat_mode(const chat_t *self)
{
    session_mode_t mode = self->state ? self->state->mode : self->setup->mode;
    return mode ? mode : self->default_mode;
}

effort_t chat_effort(const chat_t *self)
{
    effort_t effort = self->state ? self->state->effort : self->setup->effort;
    return effort ? effort : self->default_effort;
}

const char *chat_agent(const chat_t *self)
{
    return self->state ? self->state->agent : self->setup->agent;
}

bool chat_is_sandboxed(const chat_t *self)
{
    if (chat_agent(self) || (!self->has_bubblewrap && chat_mode(self) != MODE_AUTO))
        return false;
    if (chat_current(self))
        return session_is_sandboxed(self->state, NULL);
    toggle_t chosen = self->state ? self->state->sandbox_chosen : self->setup->sandbox;
    return chosen ? chosen == TOGGLE_ON : self->default_sandbox;
}

const turn_t *chat_current(const chat_t *self)
{
    return self->state ? session_current(self->state) : NULL;
}

bool chat_is_busy(const chat_t *self)
{
    bool is_behind = self->state ? self->state->revision < self->awaited : !!self->follower.query;
    return is_behind || operation_is_running(&self->operation) || picker_is_busy(&self->picker);
}

void chat_refuse(chat_t *self, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = mem_vprintf(format, args);
    va_end(args);
    self->is_refused = true;
    if (self->screen.kind)
        page_say(transcript_aside(&self->transcript), ATTR_RED, 0, "%s", text);
    else if (screen_settle(&self->screen, &(err_t){0}) == 0)
        say(STYLE_BAD, "troupe: %s", text);
    free(text);
}

static void warn_if_new(chat_t *self, arena_t *arena, const str_list_t *list, char **shown)
{
    const char *warnings = str_list_join(list, "\n", arena);
    if (*warnings && !text_equal(warnings, *shown)) {
        if (self->screen.kind)
            page_say(transcript_aside(&self->transcript), ATTR_YELLOW, 0, "%s", warnings);
        else
            say_warning(warnings);
    }
    mem_assign(shown, warnings);
}

int chat_config(chat_t *self, arena_t *arena, config_t *config, err_t *err)
{
    if (config_read(arena, self->cli->home.config, config, err) != 0)
        return -1;
    warn_if_new(self, arena, &config->warnings, &self->warnings);
    return 0;
}

config_t chat_lenient_config(const chat_t *self, arena_t *arena)
{
    config_t config;
    config_read(arena, self->cli->home.config, &config, &(err_t){0});
    return config;
}

/* Takes from the config what the status line shows where the session has made no choice. */
static void look_up_defaults(chat_t *self)
{
    arena_t *arena = self->peer->scratch;
    config_t config = chat_lenient_config(self, arena);
    const char *model = self->state ? self->state->model : self->setup->model;
    if (!model && !chat_agent(self))
        model = models_default(arena, &config, &(err_t){0});
    mem_assign(&self->model, model);
    self->context_size = model ? models_describe(&config, model).context : 0;
    self->default_effort = config.effort;
    self->default_sandbox = sandboxing_is_default(arena, &config);
    if (!self->has_bubblewrap)
        self->has_bubblewrap = bubblewrap_check(arena, &(err_t){0}) == 0;
    self->default_mode = config_mode_for(&config, chat_agent(self));
}

static void set_setup(chat_t *self, setup_t setup)
{
    setup_t *old = self->setup;
    self->setup = record_clone(&kind_setup, &setup);
    free(old);
}

/* Following. */

static bool ends_a_plan(const chat_t *self, const event_t *event)
{
    const timeline_t *timeline = &self->timeline;
    bool is_replayed = timeline->replayed && event->seq <= timeline->replayed->revision;
    return !is_replayed && event->turn_ended.status == TURN_COMPLETED && !timeline->is_shell &&
           !timeline->is_compaction;
}

static void on_item(void *context, const item_t *item)
{
    chat_t *self = context;
    if (item->kind == ITEM_TURN_ENDED)
        self->planned =
            chat_mode(self) == MODE_PLAN && ends_a_plan(self, item->event) ? item->event->turn : 0;
    else if (item->kind == ITEM_REWOUND)
        self->planned = 0;
    if (item->kind == ITEM_REQUEST_CLOSED)
        dialog_on_closed(&self->dialog, item, &self->screen.past);
    else
        transcript_put(&self->transcript, item);
}

static void on_event(void *context, const event_t *event)
{
    chat_t *self = context;
    known_prompts_learn(&self->server_prompts, event);
    meter_add(&self->meter, &self->timeline, event);
    timeline_add(&self->timeline, event);
}

static void on_head(void *context, const session_t *state)
{
    chat_t *self = context;
    if (!state)
        return;
    free(self->state);
    self->state = record_clone(&kind_session, state);
    if (self->screen.kind)
        subagents_update(&self->subagents, self->peer, state);
    if (state->model && !text_equal(state->model, self->model))
        look_up_defaults(self);
}

static void on_unfollowed(void *context, const refused_msg_t *refusal)
{
    chat_t *self = context;
    chat_renew(self);
    chat_refuse(self, "%s\nThe next prompt starts a new session.", refusal->reason);
}

static void follow(chat_t *self, const char *session)
{
    static const follower_ops_t ops = {on_event, on_head, on_unfollowed};
    follow_msg_t query = {
        .session = session, .wait = true, .live = true, .printed = true, .attentive = true};
    follower_start(&self->follower, self->peer, &query, &ops, self);
}

static void unfollow(chat_t *self)
{
    follower_stop(&self->follower);
    subagents_update(&self->subagents, self->peer, NULL);
    meter_free(&self->meter);
    known_prompts_clear(&self->server_prompts);
    transcript_end(&self->transcript);
    dialog_free(&self->dialog);
    timeline_free(&self->timeline);
}

static void find_server_prompts(chat_t *self)
{
    known_prompts_find(&self->server_prompts, self->peer, NULL, self->folder, NULL, NULL);
}

static void forget_session(chat_t *self)
{
    unfollow(self);
    timeline_init(&self->timeline, NULL, on_item, self);
    setup_t setup = *self->setup;
    setup.name = NULL;
    if (self->state) {
        setup.model = self->state->model;
        setup.fallback = self->state->fallback;
        setup.effort = self->state->effort;
        setup.mode = self->state->mode;
        setup.sandbox = self->state->sandbox_chosen;
        setup.agent = self->state->agent;
        setup.allow = self->state->allow;
        setup.deny = self->state->deny;
        setup.budget = self->state->budget;
    }
    set_setup(self, setup);
    free(self->state);
    self->state = NULL;
    self->awaited = self->turn = self->stopped = self->planned = 0;
    look_up_defaults(self);
}

void chat_renew(chat_t *self)
{
    forget_session(self);
    find_server_prompts(self);
}

void chat_resume(chat_t *self, const session_t *session)
{
    forget_session(self);
    timeline_free(&self->timeline);
    timeline_init(&self->timeline, session, on_item, self);
    mem_assign(&self->folder, session_origin(session));
    follow(self, session->id);
}

/* Operations. */

static void put_output(chat_t *self, const char *text, size_t size)
{
    page_t *past = &self->screen.past;
    text = text_repaired(past->arena, text, size - (size && text[size - 1] == '\r'));
    line_t line = {0};
    line_add(&line, self->shows_diff ? excerpt_attrs_of_diff(text) : ATTR_PLAIN, text);
    page_put(past, &line);
}

static void end_output(chat_t *self)
{
    if (self->output.size)
        put_output(self, buf_text(&self->output), self->output.size);
    buf_free(&self->output);
}

static void on_report(void *context, report_t kind, const char *text)
{
    chat_t *self = context;
    if (kind != REPORT_OUTPUT) {
        end_output(self);
        page_say(&self->screen.past, kind == REPORT_NOTE ? ATTR_YELLOW : ATTR_DIM, 0, "%s", text);
        return;
    }
    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        buf_add(&self->output, text, (size_t)(end - text));
        put_output(self, buf_text(&self->output), self->output.size);
        buf_free(&self->output);
    }
    buf_puts(&self->output, text);
}

static void put_tasks(chat_t *self, const task_row_list_t *rows)
{
    buf_t text = {0};
    table_t table = operations_task_table(self->peer->scratch, rows);
    if (operations_given.json)
        record_put_json(&text, &kind_task_row_list, rows);
    else if (rows->count)
        table_put_plain(&table, &text);
    if (text.size)
        on_report(self, REPORT_OUTPUT, buf_text(&text));
    else
        on_report(self, REPORT_HINT, "No background commands");
    buf_free(&text);
}

static void on_end(void *context, const msg_t *reply, const err_t *err)
{
    chat_t *self = context;
    if (!err && operations_tasks(reply))
        put_tasks(self, operations_tasks(reply));
    end_output(self);
    if (err) {
        chat_refuse(self, "%s", err->text);
        self->dialog.is_answered = false;
        self->stopped = 0;
    } else if (reply->type == MSG_FOUND) {
        self->awaited = reply->found.session.revision;
    } else if (reply->type == MSG_ACCEPTED) {
        if (!self->follower.query)
            follow(self, reply->accepted.session);
        self->awaited = reply->accepted.after + 1;
        self->turn = reply->accepted.turn;
        self->given.prompt.key = NULL;
        if (self->sends_given) {
            self->given.prompt.attachments = (attachment_list_t){0};
            self->given.prompt.check = (check_t){0};
            self->given.size = 0;
        }
    }
}

static const operation_ops_t command_ops = {on_report, on_end, .wakes_host = true};

void chat_operate(chat_t *self, const command_t *command)
{
    self->operation.ops = &command_ops;
    self->shows_diff = command == &command_diff;
    operations_start(&self->operation, command, self->state->id);
}

void chat_list_servers(chat_t *self)
{
    list_servers_msg_t request = {chat_folder(self), self->state ? *self->state : (session_t){0}};
    self->operation.ops = &command_ops;
    self->shows_diff = false;
    operation_send(&self->operation, &(msg_t){MSG_LIST_SERVERS, .list_servers = request}, NULL);
}

/* Sends a request with no time limit. The user can give it up with Ctrl-C. */
static void ask(chat_t *self, msg_t msg, const secrets_t *secrets)
{
    static const operation_ops_t ops = {on_report, on_end, -1, .wakes_host = true};
    operation_stop(&self->operation);
    self->operation.ops = &ops;
    operation_send(&self->operation, &msg, secrets);
}

static int attach_mentions(draft_t *draft, arena_t *arena, const char *folder, page_t *page,
                           err_t *err)
{
    str_list_t notes = {0};
    int result = draft_attach_mentions(draft, arena, folder, &notes, err);
    LIST_EACH (note, &notes)
        page_say(page, ATTR_YELLOW, 0, "%s", *note);
    return result;
}

static int complete_draft(chat_t *self, arena_t *arena, draft_t *draft, err_t *err)
{
    config_t config;
    if (chat_config(self, arena, &config, err) != 0)
        return -1;
    if (self->state ? draft_for_session(draft, arena, &config, self->state, err)
                    : draft_for_folder(draft, arena, &config, self->folder, err))
        return -1;
    if (slash_commands_expand(draft, arena, &config, self->state, err) != 0)
        return -1;
    if (!draft->prompt.shell)
        warn_if_new(self, arena, &draft->warnings, &self->draft_warnings);
    return 0;
}

void chat_send(chat_t *self, const char *text, prompt_msg_t flags)
{
    arena_t *arena = arena_new();
    draft_t draft = self->given;
    prompt_msg_t *prompt = &draft.prompt;
    prompt->setup = self->state ? flags.setup : *self->setup;
    prompt->compact = flags.compact;
    prompt->shell = !flags.compact && (flags.shell || prompt->shell);
    bool is_for_model = !prompt->shell && !prompt->compact;
    self->sends_given = is_for_model;
    prompt->check = is_for_model ? prompt->check : (check_t){0};
    prompt->steer =
        is_for_model && !prompt->check.command && !chat_agent(self) && chat_current(self);
    prompt->attachments = (attachment_list_t){0};
    LIST_EACH (attachment, &self->given.prompt.attachments)
        if (is_for_model)
            *LIST_PUSH(arena, &prompt->attachments) = *attachment;

    err_t err;
    if (draft_set_text(&draft, arena, (bytes_t){text, strlen(text)}, &err) != 0 ||
        (is_for_model &&
         attach_mentions(&draft, arena, chat_folder(self), &self->screen.past, &err)) ||
        complete_draft(self, arena, &draft, &err) != 0)
        chat_refuse(self, "%s", err.text);
    else
        ask(self, (msg_t){MSG_PROMPT, .prompt = *prompt}, &draft.secrets);
    arena_destroy(&arena);
    look_up_defaults(self);
}

void chat_answer(chat_t *self, answer_msg_t answer)
{
    answer.session = self->state->id;
    arena_t *arena = arena_new();
    secrets_t secrets;
    draft_answer(arena, self->cli->home.config, self->state, &answer, &secrets, &(err_t){0});
    self->dialog.is_answered = true;
    ask(self, (msg_t){MSG_ANSWER, .answer = answer}, &secrets);
    arena_destroy(&arena);
}

bool chat_may_choose(chat_t *self, const setup_t *setup)
{
    arena_t *arena = self->peer->scratch;
    const session_t unmade = {.agent = self->setup->agent, .sandbox_chosen = self->setup->sandbox};
    config_t config = chat_lenient_config(self, arena);
    err_t err;
    if (sandboxing_check(arena, &config, self->state ? self->state : &unmade, setup, &err) == 0)
        return true;
    chat_refuse(self, "%s", err.text);
    return false;
}

void chat_update(chat_t *self, const setup_t *setup)
{
    if (self->state) {
        ask(self, (msg_t){MSG_UPDATE, .update = {self->state->id, *setup}}, NULL);
        return;
    }
    setup_t changed = *self->setup;
    changed.model = setup->model ? setup->model : changed.model;
    changed.mode = setup->mode ? setup->mode : changed.mode;
    changed.effort = setup->effort ? setup->effort : changed.effort;
    set_setup(self, changed);
    look_up_defaults(self);
    timeline_add(&self->timeline,
                 &(event_t){EVENT_SESSION_UPDATED, .session_updated = {.model = setup->model,
                                                                       .mode = setup->mode,
                                                                       .effort = setup->effort}});
}

bool chat_stop(chat_t *self)
{
    int64_t turn = self->state ? job_turn_at_work(self->state) : 0;
    if (!turn || turn == self->stopped)
        return false;
    self->stopped = turn;
    stop_msg_t stop = {self->state->id, turn, turn, false};
    ask(self, (msg_t){MSG_STOP, .stop = stop}, NULL);
    return true;
}

void chat_give_up(chat_t *self)
{
    if (operation_is_running(&self->operation))
        chat_refuse(self, "The host has not answered, and may or may not have done that. "
                          "`troupe status` shows what is wrong.");
    operation_stop(&self->operation);
    picker_close(&self->picker);
    buf_free(&self->output);
    self->dialog.is_answered = false;
    self->awaited = self->stopped = 0;
    /* Without the session's state, the next prompt would silently start a new session. */
    if (self->follower.query && !self->state) {
        follower_stop(&self->follower);
        chat_leave(self, EXIT_INTERRUPTED);
    }
}

void chat_leave(chat_t *self, int code)
{
    self->is_over = true;
    self->code = code;
}

static void on_overdue(void *context)
{
    chat_give_up(context);
}

static void on_timeout(void *context)
{
    chat_t *self = context;
    chat_give_up(self);
    chat_stop(self);
    chat_refuse(self, "timed out");
    chat_leave(self, EXIT_TIMED_OUT);
    peer_after(self->peer, &self->timeout, ENDING_GRACE_MS, on_overdue, self);
}

void chat_open(chat_t *self, cli_t *cli, const run_given_t *given, const session_t *session)
{
    *self = (chat_t){.cli = cli, .peer = client_peer(cli->client), .given = given->draft};
    screen_open(&self->screen);
    timeline_init(&self->timeline, session, on_item, self);
    config_t config = chat_lenient_config(self, self->peer->scratch);
    self->transcript = (transcript_t){&self->screen.past, &self->timeline, &self->subagents,
                                      .shows_thoughts = config.thoughts};
    self->operation = (client_op_t){cli->client, .context = self};
    self->picker = (picker_t){cli->client, &self->screen, .context = self};
    self->folder = mem_strdup(session ? session_origin(session) : given->draft.prompt.setup.cwd);
    set_setup(self, given->draft.prompt.setup);
    look_up_defaults(self);
    self->peer->alarms.now_ms = clock_steady_ms();
    if (given->timeout_ms.known)
        peer_after(self->peer, &self->timeout, given->timeout_ms.value, on_timeout, self);
    if (session)
        follow(self, session->id);
    else
        find_server_prompts(self);
}

void chat_close(chat_t *self)
{
    alarm_cancel(&self->timeout);
    picker_close(&self->picker);
    unfollow(self);
    operation_stop(&self->operation);
    buf_free(&self->output);
    screen_close(&self->screen);
    free(self->setup);
    free(self->folder);
    free(self->state);
    free(self->model);
    free(self->warnings);
    free(self->draft_warnings);
}
