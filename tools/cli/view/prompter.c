#include "tools/cli/view/prompter.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/session/session.h"
#include "tools/client/draft.h"
#include "tools/cmdline/request.h"
#include "tools/cmdline/signals.h"

#include <termios.h>

/* A terminal gives a line at a time, and none is longer. */
enum { LINE_SIZE_MAX = 4 * KIB };

static void stop_reading(prompter_t *self)
{
    poller_forget(client_poller(self->client), STDIN_FILENO);
    self->reading = false;
}

static bool is_listening(const prompter_t *self)
{
    return self->reading || self->editor.pid;
}

void prompter_stop(prompter_t *self)
{
    if (is_listening(self))
        say_to_terminal(STYLE_PLAIN, "\n");
    stop_reading(self);
    rule_editor_stop(&self->editor);
    request_cancel(&self->request);
    free(self->state);
    free(self->opened);
    self->state = NULL;
    self->opened = NULL;
}

static void withdraw(prompter_t *self)
{
    if (is_listening(self))
        say_to_terminal(STYLE_NOTE, "(settled elsewhere)");
    prompter_stop(self);
}

static void give_up(prompter_t *self)
{
    self->on_no_answer(self->context, self->state);
}

static choice_list_t choices_of(const prompter_t *self)
{
    return request_choices(client_peer(self->client)->scratch, self->state,
                           &self->opened->request_opened);
}

static void show_request(const prompter_t *self, arena_t *arena)
{
    const request_opened_event_t *opened = &self->opened->request_opened;
    bool is_question = opened->kind == REQUEST_QUESTION;
    say_to_terminal(STYLE_NOTE, "%s%s\n",
                    is_question ? "" : "Permission needed: ", opened->summary);
    str_list_t lines = request_lines(arena, opened);
    LIST_EACH (line, &lines)
        say_to_terminal(request_style(self->call, *line), "    %s\n", *line);
    if (is_question)
        return;
    choice_list_t choices = choices_of(self);
    LIST_EACH (choice, &choices)
        say_to_terminal(STYLE_PLAIN, "  %-9s %s\n", choice->key, choice->meaning);
    say_to_terminal(STYLE_PLAIN, "  n REASON  deny it, and tell the model why\n");
}

static void ask_for_line(prompter_t *self);

static void on_answered(void *context, const msg_t *reply, const err_t *err)
{
    prompter_t *self = context;
    if (!reply)
        say_warning("the host does not answer, and may not have your last answer");
    else if (err)
        say(STYLE_BAD, "troupe: %s", err->text);
    if (err && self->opened && !is_listening(self))
        ask_for_line(self);
}

static void send_answer(prompter_t *self, answer_msg_t answer)
{
    static const operation_ops_t ops = {cli_on_report, .on_end = on_answered};
    answer.session = self->state->id;
    answer.request = self->call->request;
    secrets_t secrets;
    draft_answer(client_peer(self->client)->scratch, self->config, self->state, &answer, &secrets,
                 &(err_t){0});
    operation_stop(&self->answer);
    self->answer = (client_op_t){self->client, &ops, .context = self};
    operation_send(&self->answer, &(msg_t){MSG_ANSWER, .answer = answer}, &secrets);
}

static void refuse(prompter_t *self, const err_t *err)
{
    say_to_terminal(STYLE_BAD, "troupe: %s\n", err->text);
    ask_for_line(self);
}

static void on_edited(void *context, const char *text)
{
    prompter_t *self = context;
    answer_msg_t answer = {0};
    err_t err;
    if (request_read_rules(client_peer(self->client)->scratch, text, &answer, &err) == 0)
        send_answer(self, answer);
    else
        refuse(self, &err);
}

static void edit_rules(prompter_t *self)
{
    err_t err;
    self->editor = (rule_editor_t){client_poller(self->client), on_edited, .context = self};
    if (rule_editor_start(&self->editor, client_peer(self->client)->scratch,
                          &self->opened->request_opened.rules, &err) != 0)
        refuse(self, &err);
}

static void on_input(void *context, int fd, uint32_t events)
{
    (void)events;
    prompter_t *self = context;
    peer_t *peer = client_peer(self->client);
    char typed[LINE_SIZE_MAX];
    ssize_t size = read(fd, typed, sizeof typed);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    stop_reading(self);
    if (size <= 0) {
        say_to_terminal(STYLE_PLAIN, "\n");
        give_up(self);
        return;
    }
    char *line = text_line(peer->scratch, text_repaired(peer->scratch, typed, (size_t)size),
                           3 * LINE_SIZE_MAX);
    choice_list_t choices = choices_of(self);
    const choice_t *choice = request_choice(&choices, line);
    bool is_meant =
        *line || request_enter_counts(self->shown_ms, &self->enter_ms, clock_steady_ms());
    answer_msg_t answer = {0};
    if (choice && !choice->answer)
        edit_rules(self);
    else if (is_meant && request_read_answer(&self->opened->request_opened, line, &answer))
        send_answer(self, answer);
    else
        ask_for_line(self);
}

static void ask_for_line(prompter_t *self)
{
    arena_t *arena = client_peer(self->client)->scratch;
    choice_list_t choices = choices_of(self);
    str_list_t keys = {0};
    LIST_EACH (choice, &choices)
        *LIST_PUSH(arena, &keys) = choice->key;
    if (keys.count)
        say_to_terminal(STYLE_BOLD, "Allow? [%s] ", str_list_join(&keys, "/", arena));
    else
        say_to_terminal(STYLE_BOLD, "Answer%s: ",
                        self->opened->request_opened.preset ? " (Enter for the default)" : "");
    self->reading =
        poller_watch(client_poller(self->client), STDIN_FILENO, EPOLLIN, on_input, self) == 0;
    if (!self->reading)
        give_up(self);
}

static void on_fetched(void *context, const envelope_t *in)
{
    prompter_t *self = context;
    const event_t *opened = request_in_reply(&in->msg, self->call);
    if (!opened) {
        give_up(self);
        return;
    }
    self->opened = record_clone(&kind_event, opened);
    /* What was typed before the question showed is no answer to it. */
    tcflush(STDIN_FILENO, TCIFLUSH);
    self->shown_ms = clock_steady_ms();
    show_request(self, client_peer(self->client)->scratch);
    ask_for_line(self);
}

static void fetch(prompter_t *self, const session_t *state)
{
    peer_t *peer = client_peer(self->client);
    self->state = record_clone(&kind_session, state);
    self->call =
        session_request(self->state, session_requests(state, peer->scratch).items->request);
    msg_t query = request_query(peer->scratch, state, self->call);
    peer_ask(peer, &self->request, NAME_REGISTRY, &query, NULL, on_fetched, self);
}

void prompter_update(prompter_t *self, const session_t *state)
{
    if (self->state && session_request(state, self->call->request))
        return;
    withdraw(self);
    if (!session_is_waiting(state))
        return;
    if (isatty(STDIN_FILENO))
        fetch(self, state);
    else
        self->on_no_answer(self->context, state);
}

void prompter_on_event(prompter_t *self, const event_t *event)
{
    if (self->state && event->type == EVENT_REQUEST_CLOSED &&
        text_equal(event->request_closed.request, self->call->request))
        withdraw(self);
}

void prompter_close(prompter_t *self)
{
    while (operation_is_running(&self->answer) && !signals_exit_code())
        if (client_step(self->client, &(err_t){0}) != 0)
            break;
    operation_stop(&self->answer);
}
