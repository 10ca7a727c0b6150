#include "tools/chat/console.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "store/home/history.h"
#include "tools/chat/attention.h"
#include "tools/chat/complete.h"
#include "tools/chat/frame.h"
#include "tools/chat/slash.h"
#include "tools/chat/status.h"
#include "tools/chat/term/editor.h"
#include "tools/client/mention.h"

#include <signal.h>
#include <sys/param.h>

enum { SLOW_MS = 1000 }; /* after which the user is told what the wait is for */

typedef struct {
    chat_t *chat;
    editor_t *editor;
    switcher_t switcher;
    attention_t attention;
    keys_t keys;
    alarm_t late; /* ends the wait for the rest of an escape sequence */
    bool is_late;

    alarm_t lone;   /* ends the wait after a single key that may answer a request */
    alarm_t redraw; /* only wakes the loop */
    hints_t hints;
    arena_t *arena; /* of the hints, until the next key */
    char *sent;     /* the last line, until it is known not to be refused */
    int64_t busy_ms;
    bool was_interrupted;  /* the last key was a Ctrl-C with nothing to stop or clear */
    bool has_rules;        /* the text is a request's rules, which the user is editing */
    bool has_unowned_line; /* `sent` was entered before there was a session */
    bool is_history_lost;
} console_t;

typedef void press_fn(console_t *self, stroke_t stroke);

static void remember(console_t *self, const char *line)
{
    chat_t *chat = self->chat;
    err_t err;
    editor_remember(self->editor, line);
    const char *session = chat->state ? chat->state->id : NULL;
    self->has_unowned_line = !session;
    if (history_append(self->arena, &chat->cli->home, session, line, &err) == 0 ||
        self->is_history_lost)
        return;
    page_say(transcript_aside(&chat->transcript), ATTR_YELLOW, 0, "%s", err.text);
    self->is_history_lost = true;
}

static void on_enter(console_t *self, stroke_t stroke)
{
    (void)stroke;
    if (text_ends(editor_text_before(self->editor, self->arena), "\\")) {
        editor_erase(self->editor, "\\");
        editor_insert(self->editor, "\n");
        return;
    }
    const char *line = editor_text(self->editor, self->arena);
    dialog_t *dialog = &self->chat->dialog;
    if (self->has_rules) { /* they stay in the editor until the request has closed */
        if (dialog_is_open(dialog))
            slash_enter(self->chat, line);
        return;
    }
    const char *rules = dialog_edit(dialog, line);
    self->has_rules = rules;
    editor_reset(self->editor, rules ? rules : "");
    if (rules || (text_is_blank(line) && !dialog_press_enter(dialog, clock_steady_ms())))
        return;
    if (!text_is_blank(line) && !dialog_takes_key(dialog, line)) {
        remember(self, line);
        mem_assign(&self->sent, line);
    }
    slash_enter(self->chat, line);
}

static void on_tab(console_t *self, stroke_t stroke)
{
    (void)stroke;
    completion_t completion =
        complete(self->chat, self->arena, editor_text_before(self->editor, self->arena));
    if (completion.text) {
        editor_erase(self->editor, completion.word);
        editor_insert(self->editor, completion.text);
    }
    if (completion.choices.count > 1)
        self->hints.choices = completion.choices;
}

static void on_paste(console_t *self, stroke_t stroke)
{
    if (!stroke.text)
        chat_refuse(self->chat,
                    "That paste is over the limit of %d MiB; save it, and name the file",
                    CONTENT_SIZE_MAX / MIB);
}

static void drop_rules(console_t *self)
{
    self->has_rules = self->chat->dialog.is_editing = false;
    editor_reset(self->editor, "");
    self->hints = (hints_t){.is_slow = self->hints.is_slow};
}

/* Drops edited rules once their request has closed, so that they are not sent as a prompt or as the
 * answer to the next request. */
static void drop_stale_rules(console_t *self)
{
    if (self->has_rules && !self->chat->dialog.is_editing)
        drop_rules(self);
}

static void on_escape(console_t *self, stroke_t stroke)
{
    (void)stroke;
    if (self->has_rules)
        drop_rules(self);
    else
        chat_stop(self->chat);
}

static void on_interrupt(console_t *self, stroke_t stroke)
{
    (void)stroke;
    if (chat_stop(self->chat))
        return;
    if (!editor_is_empty(self->editor)) {
        editor_remember_text(self->editor);
        editor_reset(self->editor, "");
    } else if (self->was_interrupted) {
        chat_leave(self->chat, EXIT_INTERRUPTED);
    } else {
        self->hints.remark = "Ctrl-C again, or Ctrl-D, leaves";
    }
}

static void on_suspend(console_t *self, stroke_t stroke)
{
    (void)stroke;
    screen_settle(&self->chat->screen, &(err_t){0});
    terminal_suspend();
}

static void on_clear(console_t *self, stroke_t stroke)
{
    (void)stroke;
    screen_clear(&self->chat->screen);
}

static void on_output(console_t *self, stroke_t stroke)
{
    (void)stroke;
    chat_t *chat = self->chat;
    if (chat->state)
        outputs_show(&chat->transcript.outputs, &chat->timeline,
                     home_output(self->arena, &chat->cli->home, chat->state->id),
                     transcript_aside(&chat->transcript));
}

/* What each key does in the session, besides its effect on the line editor. */
static press_fn *const key_handlers[KEY_COUNT] = {
    [KEY_ENTER] = on_enter,         [KEY_TAB] = on_tab,         [KEY_PASTE] = on_paste,
    [KEY_ESCAPE] = on_escape,       [KEY_SUSPEND] = on_suspend, [KEY_CLEAR] = on_clear,
    [KEY_INTERRUPT] = on_interrupt, [KEY_OUTPUT] = on_output,
};

static void press(console_t *self, stroke_t stroke)
{
    chat_t *chat = self->chat;
    drop_stale_rules(self);
    bool was_empty = editor_is_empty(self->editor);
    bool is_searching = editor_query(self->editor, &(bool){false});
    bool is_idle = was_empty && !is_searching && !self->has_rules;
    if ((is_idle && picker_press(&chat->picker, stroke.kind)) ||
        switcher_press(&self->switcher, chat, stroke.kind, is_idle))
        return;
    if (was_empty)
        chat->dialog.begun_ms = clock_steady_ms();
    bool ended_search = editor_press(self->editor, stroke);
    if (ended_search && stroke.kind != KEY_ENTER)
        return;
    if (stroke.kind == KEY_END_OF_INPUT && was_empty)
        chat_leave(chat, EXIT_SUCCESS);
    else if (key_handlers[stroke.kind])
        key_handlers[stroke.kind](self, stroke);
}

static void on_lone_key(void *context)
{
    console_t *self = context;
    if (!self->keys.typed.size && !chat_is_busy(self->chat) &&
        dialog_takes_key(&self->chat->dialog, editor_text(self->editor, self->arena)))
        on_enter(self, (stroke_t){KEY_ENTER, NULL});
}

/* A single key answers a request only if no other key follows it, and not before the user could
 * have seen the request. */
static void await_lone_key(console_t *self)
{
    chat_t *chat = self->chat;
    int64_t unseen_ms = chat->dialog.shown_ms + REQUEST_NOTICE_MS - clock_steady_ms();
    peer_after(chat->peer, &self->lone, MAX(REQUEST_LONE_KEY_MS, unseen_ms), on_lone_key, self);
}

static void on_late(void *context)
{
    ((console_t *)context)->is_late = true;
}

static void take_keys(console_t *self)
{
    chat_t *chat = self->chat;
    arena_t *arena = arena_new();
    bool has_pressed = false;
    stroke_t stroke;
    while (!chat_is_busy(chat) && !chat->is_over &&
           keys_next(&self->keys, arena, self->is_late, &stroke)) {
        self->was_interrupted = self->hints.remark;
        self->hints = (hints_t){0};
        arena_clear(self->arena);
        alarm_cancel(&self->lone);
        press(self, stroke);
        if (stroke.kind == KEY_TEXT && dialog_is_open(&chat->dialog))
            await_lone_key(self);
        has_pressed = true;
        arena_clear(arena);
    }
    arena_destroy(&arena);
    const char *text = has_pressed ? editor_text(self->editor, self->arena) : "";
    for (const char *at = text; (at = strchr(at, '\n')); at++)
        self->hints.newline_count++;
    if (*text == '/' && !strpbrk(text, " \n")) {
        self->hints.command = text;
        self->hints.offers = slash_offers(chat, self->arena);
    }
    mention_list_t mentions =
        mention_list(self->arena, *text == '!' ? "" : text, chat_folder(chat));
    LIST_EACH (mention, &mentions)
        *LIST_PUSH(self->arena, &self->hints.files) = mention->name;
}

static void on_typed(void *context, int fd, uint32_t events)
{
    (void)events;
    console_t *self = context;
    chat_t *chat = self->chat;
    self->is_late = false;

    alarm_cancel(&self->late);
    if (!terminal_read(&self->keys.typed)) {
        poller_forget(client_poller(chat->cli->client), fd);
        chat_give_up(chat);
        chat_leave(chat, 128 + SIGHUP);
    }
}

static void on_signal(void *context, int number)
{
    console_t *self = context;
    if (number == SIGTSTP)
        on_suspend(self, (stroke_t){KEY_SUSPEND, NULL});
    else if (number == SIGCONT && terminal_retake())
        screen_forget(&self->chat->screen);
}

/* Keys are held back while a request to the host is open, so that each key acts on the outcome of
 * the one before. */
static void serve_keys(console_t *self)
{
    chat_t *chat = self->chat;
    if (self->hints.is_slow && chat_is_busy(chat) && keys_skip_to_interrupt(&self->keys))
        chat_give_up(chat);
    if (!chat_is_busy(chat) && self->sent) {
        /* A first prompt is noted again as its new session's, so that `gc` can erase it. */
        if (self->has_unowned_line && chat->state)
            remember(self, self->sent);
        if (chat->is_refused && editor_is_empty(self->editor) && *self->sent != '/')
            editor_reset(self->editor, self->sent);
        mem_assign(&self->sent, NULL);
    }
    take_keys(self);
    switcher_serve(&self->switcher, chat);
    if (!self->keys.typed.size && !self->keys.in_paste)
        alarm_cancel(&self->late);
    else if (!self->is_late && !alarm_is_set(&self->late))
        peer_after(chat->peer, &self->late, keys_timeout_ms(&self->keys), on_late, self);
}

static void on_redraw(void *context)
{
    (void)context;
}

static int draw(console_t *self)
{
    chat_t *chat = self->chat;
    int64_t now_ms = clock_steady_ms();
    bool is_busy = chat_is_busy(chat);
    if (!is_busy || !self->busy_ms)
        self->busy_ms = is_busy ? now_ms : 0;
    self->hints.is_slow = is_busy && now_ms - self->busy_ms >= SLOW_MS;
    if (!is_busy && dialog_update(&chat->dialog, &chat->timeline, chat->state, now_ms) &&
        chat->screen.kind == TERMINAL_DUMB)
        dialog_print(&chat->dialog, &chat->screen.past);
    drop_stale_rules(self);
    attention_update(&self->attention, chat);
    bool moves = false;
    if (frame_draw(chat, self->editor, &self->switcher, &self->hints, &moves) != 0)
        return -1;
    if (moves || is_busy || self->sent || self->switcher.picked)
        peer_after(chat->peer, &self->redraw, STATUS_SPIN_MS, on_redraw, self);
    return 0;
}

static int serve(console_t *self)
{
    chat_t *chat = self->chat;
    cli_t *cli = chat->cli;
    poller_t *poller = client_poller(cli->client);
    if (terminal_take(poller, on_signal, self, &cli->err) != 0)
        return -1;
    poller_watch(poller, STDIN_FILENO, EPOLLIN, on_typed, self);
    client_outlast_down(cli->client);
    buf_t early = {0};
    terminal_read_early(&early);
    keys_add_early(&self->keys, buf_text(&early), early.size);
    buf_free(&early);
    serve_keys(self);
    while (!chat->is_over || chat_is_busy(chat)) {
        if (draw(self) != 0 || client_step(cli->client, &cli->err) != 0)
            return -1;
        serve_keys(self);
    }
    return 0;
}

int console_run(chat_t *chat)
{
    console_t self = {.chat = chat, .editor = editor_new(&chat->cli->err)};
    if (!self.editor)
        return -1;
    self.arena = arena_new();
    str_list_t entries = history_load(self.arena, &chat->cli->home);
    LIST_EACH (entry, &entries)
        editor_remember(self.editor, *entry);
    arena_clear(self.arena);

    int result = serve(&self);
    transcript_end_reply(&chat->transcript);
    page_gap(&chat->screen.past);
    screen_settle(&chat->screen, &(err_t){0});
    terminal_release();

    alarm_cancel(&self.late);
    alarm_cancel(&self.lone);
    alarm_cancel(&self.redraw);
    editor_destroy(&self.editor);
    arena_destroy(&self.arena);
    buf_free(&self.keys.typed);
    free(self.sent);
    return result;
}
