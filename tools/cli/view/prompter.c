#include "tools/cli/view/prompter.h"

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

void prompter_stop(prompter_t *self)
{
    if (self->reading)
        say_to_terminal(STYLE_PLAIN, "\n");
    stop_reading(self);
    request_cancel(&self->request);
    free(self->state);
    free(self->opened);
    self->state = NULL;
    self->opened = NULL;
}

static void withdraw(prompter_t *self)
{
    if (self->reading)
        say_to_terminal(STYLE_NOTE, "(settled elsewhere)");
    prompter_stop(self);
}

static void give_up(prompter_t *self)
{
    self->on_no_answer(self->context, self->state);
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
    say_to_terminal(STYLE_PLAIN, "  y         allow it once\n");
    const char *always = request_always(arena, self->state, opened);
    if (always)
        say_to_terminal(STYLE_PLAIN, "  a         always allow %s\n", always);
    say_to_terminal(STYLE_PLAIN, "  n         deny it, and stop the turn\n"
                                 "  n REASON  deny it, and tell the model why\n");
}

static void invite(prompter_t *self);

static void on_answered(void *context, const msg_t *reply, const err_t *err)
{
    prompter_t *self = context;
    if (!reply)
        say_warning("the host does not answer, and may not have your last answer");
    else if (err)
        say(STYLE_BAD, "troupe: %s", err->text);
    if (err && self->opened && !self->reading)
        invite(self);
}

static void send_answer(prompter_t *self, answer_msg_t answer)
{
    static const operation_ops_t ops = {cli_on_report, .on_end = on_answered};
    secrets_t secrets;
    draft_answer(client_peer(self->client)->scratch, self->config, self->state, &answer, &secrets,
                 &(err_t){0});
    operation_stop(&self->answer);
    self->answer = (client_op_t){self->client, &ops, .context = self};
    operation_send(&self->answer, &(msg_t){MSG_ANSWER, .answer = answer}, &secrets);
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
    answer_msg_t answer = {.session = self->state->id, .request = self->call->request};
    if (request_read_answer(&self->opened->request_opened, line, &answer))
        send_answer(self, answer);
    else
        invite(self);
}

static void invite(prompter_t *self)
{
    const request_opened_event_t *opened = &self->opened->request_opened;
    const char *choices = request_always(client_peer(self->client)->scratch, self->state, opened)
                              ? "Allow? [y/a/n] "
                              : "Allow? [y/n] ";
    say_to_terminal(STYLE_BOLD, "%s", opened->kind == REQUEST_QUESTION ? "Answer: " : choices);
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
    show_request(self, client_peer(self->client)->scratch);
    invite(self);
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
