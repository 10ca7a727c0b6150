#include "actors/executor/context/notes.h"

#include "actors/executor/context/server_notes.h"
#include "actors/executor/context/system_prompt.h"
#include "proto/base/clock.h"
#include "proto/base/json.h"
#include "proto/base/map.h"
#include "proto/base/text.h"
#include "proto/session/session.h"
#include "proto/session/tools.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

enum {
    DAY_S = 24 * 60 * 60,
    QUOTE_SIZE_MAX = 400,
    NAMES_SIZE_MAX = 600,
    NAME_SHOWN_SIZE_MAX = 200
};

/* An open turn that does not ask the model for a reply: a shell prompt's, or one that summarises.
 */
typedef struct silent_turn {
    int64_t turn;
    struct silent_turn *next;
} silent_turn_t;

struct notes {
    event_t *opening;    /* the system prompt's `situation`; NULL at first and after a summary */
    event_t *told;       /* the latest `situation` */
    event_t *saved;      /* the latest `turn.saved`, until its changes have been told */
    int64_t uncommitted; /* files, as `turn.saved` counted them, until the model is told */

    /* What is still to be told, in the model's words. */
    char *stop;
    char *rewind;       /* why the files may differ from what the conversation says */
    buf_t written;      /* a line for each file that rewound turns wrote to */
    int64_t held;       /* the last turn that logged those as a `note.held` */
    buf_t instructions; /* those that calls have brought */

    server_notes_t servers;
    map_t *sources;        /* of the instructions that calls have brought since the last summary */
    int64_t started;       /* the turn that started last */
    const char *rewinding; /* the words for the rewind that started last, which may be refused */
    silent_turn_t *silent_turns;
    char *message; /* the reply under way */
    buf_t reply;   /* the end of its text */
};

static void hold(event_t **slot, const event_t *event)
{
    free(*slot);
    *slot = event ? record_clone(&kind_event, event) : NULL;
}

/* Reading the log. */

static void forget_news(notes_t *self)
{
    hold(&self->saved, NULL);
    mem_assign(&self->stop, NULL);
    mem_assign(&self->rewind, NULL);
    buf_free(&self->written);
    buf_free(&self->instructions);
}

static void forget_reply(notes_t *self)
{
    mem_assign(&self->message, NULL);
    buf_free(&self->reply);
}

static void on_prompt(notes_t *self, const event_t *event)
{
    if (!event->prompt.shell && !event->prompt.compact)
        return;
    silent_turn_t *silent = mem_alloc(sizeof *silent);
    *silent = (silent_turn_t){event->turn, self->silent_turns};
    self->silent_turns = silent;
}

/* False if the turn was not silent. */
static bool drop_silent_turn(notes_t *self, int64_t turn)
{
    for (silent_turn_t **link = &self->silent_turns; *link; link = &(*link)->next) {
        silent_turn_t *silent = *link;
        if (silent->turn == turn) {
            *link = silent->next;
            free(silent);
            return true;
        }
    }
    return false;
}

static void on_text(notes_t *self, const text_event_t *piece)
{
    if (!text_equal(self->message, piece->message)) {
        forget_reply(self);
        mem_assign(&self->message, piece->message);
    }
    buf_t *reply = &self->reply;
    buf_puts(reply, piece->text);
    if (reply->size > QUOTE_SIZE_MAX)
        buf_consume(reply, text_floor(reply->data, reply->size - QUOTE_SIZE_MAX));
}

/* Calls that run together may all bring the same file. */
static void on_finished(notes_t *self, const tool_finished_event_t *finished)
{
    LIST_EACH (one, &finished->instructions) {
        if (!map_get(self->sources, one->source))
            buf_printf(&self->instructions, "\n%s", one->text);
        map_put(self->sources, one->source, self);
    }
}

/* A summary drops the instructions that calls have brought, so later calls bring them again. */
static void on_compacted(notes_t *self)
{
    hold(&self->opening, NULL);
    map_destroy(&self->sources, NULL);
    self->sources = map_new();
}

static void on_stopped(notes_t *self, reason_t reason)
{
    buf_t text = {0};
    buf_puts(&text, reason == REASON_BUDGET
                        ? "Your last turn was stopped before its end, at the session's budget."
                        : "The user stopped your last turn before its end.");
    if (!text_is_blank(buf_text(&self->reply)))
        buf_printf(&text,
                   " Your reply was cut, and is left out above. It had got as far as: \"%s\"",
                   buf_text(&self->reply));
    mem_assign(&self->stop, buf_text(&text));
    buf_free(&text);
}

static void on_ended(notes_t *self, const event_t *event)
{
    const turn_ended_event_t *ended = &event->turn_ended;
    if (drop_silent_turn(self, event->turn) || event->turn != self->started)
        return;
    if (ended->status == TURN_STOPPED)
        on_stopped(self, ended->reason);
    forget_reply(self);
}

/* NULL for a rewind of both the files and the conversation, which leaves them in step. */
static const char *describe_rewind(const rewind_started_event_t *rewind)
{
    if (!rewind->before)
        return "The user undid a rewind.";
    if (!rewind->goal.chat)
        return "The user rewound the files to before an earlier turn, so your changes from then on "
               "are undone, whatever the conversation says of them.";
    return rewind->goal.tree ? NULL
                             : "The user rewound the conversation, but the files still hold "
                               "changes from turns that you no longer see.";
}

static void on_rewound_call(notes_t *self, const tool_called_event_t *called)
{
    bool writes = tool_named(called->name)->act == ACT_EDIT;
    if (!writes || called->fault || self->written.size > NAMES_SIZE_MAX)
        return;
    arena_t *arena = arena_new();
    const char *path = json_str(json_parse_object(arena, called->input), "path");
    const char *line =
        ARENA_CONCAT(arena, "\n", text_line(arena, path ? path : "", NAME_SHOWN_SIZE_MAX));
    if (path && !strstr(ARENA_CONCAT(arena, buf_text(&self->written), "\n"),
                        ARENA_CONCAT(arena, line, "\n")))
        buf_puts(&self->written, line);
    arena_destroy(&arena);
}

static void on_held(notes_t *self, const event_t *event)
{
    const note_held_event_t *held = &event->note_held;
    forget_news(self);
    mem_assign(&self->stop, held->stop);
    mem_assign(&self->rewind, held->rewind);
    if (held->written)
        buf_puts(&self->written, held->written);
    self->held = event->turn;
}

void notes_apply(notes_t *self, const event_t *event, bool is_rewound)
{
    if (is_rewound) {
        if (event->type == EVENT_TOOL_CALLED)
            on_rewound_call(self, &event->tool_called);
        return;
    }
    server_notes_apply(&self->servers, event);
    switch (event->type) {
    case EVENT_PROMPT:
        on_prompt(self, event);
        break;
    case EVENT_TURN_SAVED:
        hold(&self->saved, event);
        if (event->turn_saved.uncommitted || !self->opening)
            self->uncommitted = event->turn_saved.uncommitted;
        break;
    case EVENT_TURN_STARTED:
        self->started = event->turn;
        break;
    case EVENT_SITUATION:
        if (!self->opening)
            hold(&self->opening, event);
        hold(&self->told, event);
        if (event->situation.uncommitted)
            self->uncommitted = 0;
        forget_news(self);
        break;
    case EVENT_NOTE_HELD:
        on_held(self, event);
        break;
    case EVENT_TEXT:
        on_text(self, &event->text);
        break;
    case EVENT_MESSAGE_ENDED: /* whatever led to no note before this reply is out of date */
        forget_news(self);
        forget_reply(self);
        break;
    case EVENT_TOOL_FINISHED:
        on_finished(self, &event->tool_finished);
        break;
    case EVENT_COMPACTED:
        on_compacted(self);
        break;
    case EVENT_TURN_ENDED:
        on_ended(self, event);
        break;
    case EVENT_REWIND_STARTED:
        self->rewinding = describe_rewind(&event->rewind_started);
        break;
    case EVENT_REWIND_ENDED:
        if (self->rewinding && (!event->rewind_ended.failure || event->rewind_ended.saved))
            mem_assign(&self->rewind, self->rewinding);
        break;
    default:
        break;
    }
}

/* Writing a note. */

static const char *list_paths(arena_t *arena, const session_t *state, const paths_t *paths)
{
    buf_t list = {0};
    int64_t count = 0;
    LIST_EACH (name, &paths->names) {
        if (list.size > NAMES_SIZE_MAX)
            break;
        buf_printf(&list, "%s%s", count++ ? ", " : "",
                   text_line(arena, *name, NAME_SHOWN_SIZE_MAX));
    }
    if (paths->count > count)
        buf_printf(&list, " and %" PRId64 " more", paths->count - count);
    if (!text_equal(state->cwd, session_top(state)))
        buf_printf(&list, " (in %s)", session_top(state));
    return buf_finish(&list, arena);
}

static void put_files(buf_t *note, const notes_t *self, arena_t *arena, const session_t *state)
{
    const paths_t *changed = self->saved ? &self->saved->turn_saved.changed : &(paths_t){0};
    const turn_t *turn = session_current(state);
    const char *others = turn->check.round > 1                    ? " or the check"
                         : state->background.count || turn->woken ? " or a background task"
                                                                  : "";
    if (changed->count && self->rewind)
        buf_printf(note, "%s Read these again before you rely on them: %s\n", self->rewind,
                   list_paths(arena, state, changed));
    else if (changed->count)
        buf_printf(note,
                   "Since your last turn, someone else%s changed these files. Read them before "
                   "you rely on them: %s\n",
                   others, list_paths(arena, state, changed));
    else if (!state->versioned && self->rewind &&
             self->written.size) /* with no restore points to compare */
        buf_printf(note,
                   "The user rewound the conversation, but these files may still hold changes from "
                   "turns that you no longer see:%s\n",
                   buf_text(&self->written));
}

static bool is_confined(const situation_event_t *situation)
{
    return situation->sandboxed && situation->mode == MODE_AUTO;
}

static void put_changes(buf_t *note, arena_t *arena, const situation_event_t *told,
                        const situation_event_t *now)
{
    if (!text_equal(told->day, now->day))
        buf_printf(note, "Today is now %s.\n", now->day);
    if (now->branch && !text_equal(told->branch, now->branch))
        buf_printf(note, "The git branch is now %s.\n", now->branch);
    if (now->uncommitted)
        buf_printf(note, "%s\n", system_prompt_uncommitted(arena, now));
    if (!str_list_equal(&told->folders, &now->folders))
        buf_printf(note, "%s%s\n", now->folders.count ? "Your further folders have changed. " : "",
                   system_prompt_folders(arena, &now->folders));
    if (told->mode != now->mode)
        buf_printf(note, "The mode is now %s\n", system_prompt_mode(arena, now));
    else if (told->sandboxed != now->sandboxed || told->network != now->network)
        buf_printf(note, "The sandbox %s. The mode is still %s\n",
                   !now->sandboxed   ? "is now off"
                   : told->sandboxed ? "has changed"
                                     : "is now on",
                   system_prompt_mode(arena, now));
    if (is_confined(told) && !is_confined(now))
        buf_puts(note, "/tmp and localhost are now the machine's, without what you had in the "
                       "session's own.\n");
}

/* A turn that only summarises tells the model nothing. An executor may read the log from that turn
 * on, so the turn carries what is still to be told. */
static event_list_t hold_news(const notes_t *self, arena_t *arena, int64_t turn)
{
    event_list_t events = {0};
    if (self->held != turn && (self->stop || self->rewind))
        *LIST_PUSH(arena, &events) =
            (event_t){EVENT_NOTE_HELD, .note_held = {self->stop, self->rewind, self->written.data}};
    return events;
}

event_list_t notes_due(const notes_t *self, arena_t *arena, const session_t *state,
                       const situation_event_t *now)
{
    const turn_t *turn = session_current(state);
    if (turn->compact)
        return hold_news(self, arena, turn->turn);

    buf_t note = {0};
    if (state->parent && !state->replies && !self->opening)
        buf_puts(&note, "You are a subagent. Only your last reply is seen, by another agent: give "
                        "paths and line numbers.\n");
    if (self->stop)
        buf_printf(&note, "%s\n", self->stop);
    put_files(&note, self, arena, state);
    if (turn->check.command &&
        (!self->opening || (turn->check.round == 1 && state->informed != turn->turn)))
        buf_printf(&note,
                   "When you have finished, the user's check is run, and this job is done "
                   "only if it passes: %s\n",
                   turn->check.command);
    if (self->opening)
        put_changes(&note, arena, &self->told->situation, now);
    if (self->instructions.size)
        buf_printf(&note, "The project has more instructions for where you now work.\n%s",
                   buf_text(&self->instructions));
    server_notes_put_changes(&self->servers, &note, arena, turn->turn);

    event_list_t events = {0};
    if (note.size || !self->opening)
        *LIST_PUSH(arena, &events) = (event_t){EVENT_SITUATION, .situation = *now};
    if (note.size) {
        buf_truncate(&note, note.size - strlen("\n"));
        *LIST_PUSH(arena, &events) = (event_t){EVENT_NOTE, .note.text = buf_finish(&note, arena)};
    }
    return events;
}

situation_event_t notes_situation(const notes_t *self, arena_t *arena, const session_t *state,
                                  const settings_t *settings)
{
    time_t local = (time_t)(state->updated / SECOND_MS + settings->utc_offset_s % DAY_S);
    struct tm parts = {0};
    gmtime_r(&local, &parts);
    char day[32];
    strftime(day, sizeof day, "%F", &parts);
    situation_event_t now = {arena_strdup(arena, day),
                             state->mode,
                             state->branch,
                             .uncommitted = self->uncommitted,
                             .sandboxed = session_is_sandboxed(state, settings),
                             .folders = state->folders};
    if (is_confined(&now))
        now.network = settings->sandbox.network ? settings->sandbox.network : NETWORK_ASK;
    return now;
}

const situation_event_t *notes_opening(const notes_t *self, const situation_event_t *now)
{
    return self->opening ? &self->opening->situation : now;
}

const char *notes_on_servers(const notes_t *self, arena_t *arena, int64_t turn)
{
    return server_notes_opening(&self->servers, arena, turn);
}

notes_t *notes_new(void)
{
    notes_t *self = mem_alloc(sizeof *self);
    self->sources = map_new();
    return self;
}

void notes_destroy(notes_t **self_p)
{
    notes_t *self = *self_p;
    while (self->silent_turns)
        drop_silent_turn(self, self->silent_turns->turn);
    forget_news(self);
    forget_reply(self);
    map_destroy(&self->sources, NULL);
    server_notes_clear(&self->servers);
    free(self->opening);
    free(self->told);
    free(self);
    *self_p = NULL;
}
