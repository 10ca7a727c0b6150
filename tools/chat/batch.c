#include "tools/chat/batch.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/session/jobs/job.h"
#include "tools/chat/slash.h"
#include "tools/client/job/tracker.h"
#include "tools/cmdline/output.h"
#include "tools/cmdline/request.h"
#include "tools/cmdline/signals.h"

#include <termios.h>

typedef struct {
    chat_t *chat;
    poller_t *poller;
    bool has_person; /* stdin is a terminal */
    buf_t unread;
    size_t searched; /* how much of `unread` has been searched for the end of a line */
    bool has_ended;
    bool has_entered;
    alarm_t deadline; /* for the stop that Ctrl-C asks for */
} batch_t;

static void on_input(void *context, int fd, uint32_t events)
{
    (void)events;
    batch_t *self = context;
    char block[32 * KIB];
    ssize_t size = read(fd, block, sizeof block);
    poller_forget(self->poller, fd);
    if (size > 0)
        buf_add(&self->unread, block, (size_t)size);
    self->has_ended = size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR);
}

/* Takes the next whole line, or returns NULL. A backslash at the end of a line joins the next to
 * it. */
static const char *take_line(batch_t *self, arena_t *arena)
{
    const char *bytes = buf_text(&self->unread);
    size_t size = self->searched;
    for (; size < self->unread.size; size++) {
        size_t end = size - (size && bytes[size - 1] == '\r');
        if (bytes[size] == '\n' && !(end && bytes[end - 1] == '\\'))
            break;
    }
    self->searched = size;
    if (size == self->unread.size && !(self->has_ended && size))
        return NULL;
    const char *line = text_repaired(arena, bytes, size - (size && bytes[size - 1] == '\r'));
    buf_consume(&self->unread, size + (size < self->unread.size));
    self->searched = 0;
    line += text_starts(line, "\uFEFF") ? strlen("\uFEFF") : 0;
    return text_replace(arena, text_replace(arena, line, "\\\r\n", "\n"), "\\\n", "\n");
}

static int last_code(const batch_t *self)
{
    const chat_t *chat = self->chat;
    if (chat->is_refused)
        return EXIT_FAILURE;
    if (!chat->turn || self->has_person)
        return EXIT_SUCCESS;
    outcome_t outcome = session_job_outcome(chat->state);
    return cli_report_end(&outcome);
}

/* False if there is nothing to do but wait. */
static bool take_input(batch_t *self)
{
    chat_t *chat = self->chat;
    arena_t *arena = arena_new();
    const char *line = take_line(self, arena);
    chat->dialog.begun_ms = clock_steady_ms();
    if (!text_is_blank(line) || (line && dialog_press_enter(&chat->dialog, clock_steady_ms()))) {
        self->has_entered = true;
        chat->is_refused = false;
        if (dialog_edit(&chat->dialog, line))
            say(STYLE_NOTE, "Type the rule to allow always, and Enter");
        else
            slash_enter(chat, line);
    }
    /* Here there is no Esc: an empty line or a wrong rule goes back to the choices. */
    if (line && (text_is_blank(line) || chat->is_refused))
        chat->dialog.is_editing = false;
    arena_destroy(&arena);
    if (line)
        return true;
    if (self->unread.size > CONTENT_SIZE_MAX) {
        chat_refuse(chat, "a line is over the limit of %d MiB", CONTENT_SIZE_MAX / MIB);
        self->has_ended = true;
    }
    if (self->has_ended)
        chat_leave(chat, last_code(self));
    else if (poller_watch(self->poller, STDIN_FILENO, EPOLLIN, on_input, self) == 0)
        return false;
    else /* a file, which is always ready */
        on_input(self, STDIN_FILENO, EPOLLIN);
    return true;
}

static void put_request(batch_t *self)
{
    chat_t *chat = self->chat;
    if (!dialog_update(&chat->dialog, &chat->timeline, chat->state, clock_steady_ms()))
        return;
    /* What was typed before the request showed is no answer to it. */
    tcflush(STDIN_FILENO, TCIFLUSH);
    page_t page = page_new(&chat->screen.format);
    dialog_print(&chat->dialog, &page);
    LIST_EACH (row, &page.rows)
        say(STYLE_NOTE, "%s", row->text);
    page_free(&page);
}

static bool advance(batch_t *self)
{
    chat_t *chat = self->chat;
    if (chat_is_busy(chat) || chat->is_over)
        return false;
    if (signals_exit_code()) {
        chat_stop(chat);
        chat_leave(chat, EXIT_INTERRUPTED);
        return true;
    }
    if (self->has_person) {
        put_request(self);
    } else if (chat->turn && session_job_is_open(chat->state, chat->turn)) {
        if (job_is_waiting(chat->state, chat->turn))
            chat_leave(chat, EXIT_WAITING);
        return chat->is_over;
    }
    return take_input(self);
}

static void on_deadline(void *context)
{
    chat_give_up(context);
    chat_leave(context, EXIT_INTERRUPTED);
}

static void on_interrupt(void *context)
{
    batch_t *self = context;
    peer_after(self->chat->peer, &self->deadline, ENDING_GRACE_MS, on_deadline, self->chat);
}

int batch_run(chat_t *chat)
{
    cli_t *cli = chat->cli;
    batch_t self = {chat, client_poller(cli->client), .has_person = isatty(STDIN_FILENO)};
    int result = signals_catch(self.poller, SIGINT, on_interrupt, &self, &cli->err);
    while (result == 0 && (!chat->is_over || chat_is_busy(chat))) {
        result = screen_settle(&chat->screen, &cli->err);
        if (result == 0 && !advance(&self))
            result = client_step(cli->client, &cli->err);
    }
    alarm_cancel(&self.deadline);
    poller_forget(self.poller, STDIN_FILENO);
    buf_free(&self.unread);
    transcript_end_reply(&chat->transcript);
    if (result != 0 || screen_settle(&chat->screen, &cli->err) != 0)
        return -1;
    if (!self.has_entered && !chat->state)
        say(STYLE_DIM, "No prompt came on stdin; see `troupe --help`");
    /* request_report steps the loop, and the follower would replace the state that it is
     * reading. */
    follower_stop(&chat->follower);
    if (chat->state && !self.has_person && session_is_waiting(chat->state))
        request_report(cli, chat->state);
    return 0;
}
