/* A command's output file as it was printed: for the user's own command, live for followers, and
 * in pages for a client. What the model is shown comes from printed.c. */
#include "actors/capability/shell/parts.h"
#include "actors/capability/shell/printed.h"
#include "actors/keeper/spill.h"
#include "proto/base/text.h"
#include "proto/os/clip.h"
#include "proto/os/file.h"
#include "proto/os/log.h"
#include "proto/session/session.h"
#include "store/config/redact.h"

#include <stdio.h>
#include <string.h>

#define UNTOLD "untold"

enum {
    SAMPLE_SIZE = 8 * KIB,
    SAMPLE_INTERVAL_MS = 100,
    QUIET_INTERVAL_MAX_MS = 400,
    PAGE_SIZE = MIB,
};

const char *output_path(shell_t *self, const char *session, const char *name)
{
    arena_t *arena = self->actor->scratch;
    return arena_printf(arena, "%s/%s", home_output(arena, self->actor->home, session), name);
}

/* A key that an escape splits shows only in plain text, which then takes the place of the bytes. */
static bytes_t presentable(arena_t *arena, bytes_t raw, const secrets_t *secrets)
{
    const char *text = redact_bytes(arena, secrets, raw);
    const char *plain = plain_text(arena, (bytes_t){text, strlen(text)}).data;
    const char *masked = redact_keys(arena, secrets, plain);
    text = text_equal(masked, plain) ? text : masked;
    return (bytes_t){text, strlen(text)};
}

/* This and the functions below read more than they keep, so that no cut falls inside a key. */
const char *output_as_printed(const job_t *job, const char *path, size_t size_max, bool *is_cut)
{
    arena_t *arena = job->arena;
    excerpt_t head = keeper_read_output(arena, path, 0, RESULT_SIZE_MAX);
    bytes_t start = presentable(arena, head.bytes, &job->secrets);
    *is_cut = head.file_size > RESULT_SIZE_MAX || start.size > size_max;
    if (!*is_cut)
        return start.data;
    excerpt_t tail = keeper_read_output(arena, path, -RESULT_SIZE_MAX, RESULT_SIZE_MAX);
    return clip_ends(arena, start, presentable(arena, tail.bytes, &job->secrets),
                     printed_after(arena, path, 0).end, path, size_max);
}

void output_tidy(arena_t *arena, const char *path)
{
    if (keeper_read_output(arena, path, 0, 0).file_size <= RESULT_SIZE_MAX)
        keeper_remove_output(path);
}

static const char *last_of(arena_t *arena, bytes_t raw, const secrets_t *secrets, size_t size_max)
{
    bytes_t text = presentable(arena, raw, secrets);
    if (text.size <= size_max)
        return text.data;
    return arena_printf(arena, "…%s", text.data + text_floor(text.data, text.size - size_max));
}

const char *output_with_lines(arena_t *arena, const char *text, const char *lines)
{
    return ARENA_CONCAT(arena, text, *text && *lines && !text_ends(text, "\n") ? "\n" : "", lines);
}

const char *output_with_remark(arena_t *arena, const char *text, const char *remark)
{
    return output_with_lines(arena, text, ARENA_CONCAT(arena, "[", remark, "]"));
}

const char *output_with_losses(arena_t *arena, const char *text, const claim_t *claim)
{
    if (!claim->output_error)
        return text;
    return output_with_remark(
        arena, text,
        arena_printf(arena, "Some output could not be saved: %s.", strerror(claim->output_error)));
}

static const char *remarks_path(shell_t *self, const char *session, const char *task)
{
    return ARENA_CONCAT(self->actor->scratch, output_path(self, session, task), ".remarks");
}

void output_save_remarks(shell_t *self, const char *session, const char *task, const char *remarks)
{
    const char *path = remarks_path(self, session, task);
    err_t err;
    if (*remarks && (file_make_folder(file_parent(self->actor->scratch, path), 0700, &err) != 0 ||
                     file_save(path, (bytes_t){remarks, strlen(remarks)}, &err) != 0))
        log_line("%s", err.text);
}

const char *output_saved_remarks(shell_t *self, const char *session, const char *task)
{
    arena_t *arena = self->actor->scratch;
    bytes_t saved;
    if (file_read(arena, remarks_path(self, session, task), MIB, &saved, &(err_t){0}) != 0)
        return "";
    return text_repaired(arena, saved.data, saved.size);
}

void output_note_killed_strays(shell_t *self, const char *session, const claim_t *claim)
{
    if (!claim->memory_passed || claim->cut)
        return;
    arena_t *arena = self->actor->scratch;
    const char *remark = arena_printf(arena, "What a command had left running was killed %s.",
                                      claim_memory_cause(claim, arena));
    output_save_remarks(self, session, UNTOLD, output_with_remark(arena, "", remark));
}

const char *output_take_notes(shell_t *self, const char *session, const char *call)
{
    rename(remarks_path(self, session, UNTOLD), remarks_path(self, session, call));
    return output_saved_remarks(self, session, call);
}

/* A running command's file is sampled on a timer, so that the cost does not depend on how much the
 * command prints. */
typedef struct {
    shell_t *shell;
    live_output_t of;
    int64_t size;
    int64_t wait_ms;
    alarm_t alarm;
} sampler_t;

static void sample(void *context)
{
    sampler_t *self = context;
    const live_output_t *of = &self->of;
    actor_t *actor = self->shell->actor;
    excerpt_t raw = keeper_read_output(actor->scratch, of->path, -2 * SAMPLE_SIZE, 2 * SAMPLE_SIZE);
    if (raw.file_size != self->size) {
        self->size = raw.file_size;
        raw.bytes.size = printed_whole_size(raw.bytes);
        raw.bytes.size = redact_safe_size(of->secrets, raw.bytes);
        const char *text = last_of(actor->scratch, raw.bytes, of->secrets, SAMPLE_SIZE);
        event_t event = {EVENT_TOOL_PRINTED, .tool_printed = {of->call, self->size, text}};
        peer_tell(actor->peer, NAME_REGISTRY,
                  &(msg_t){MSG_GLIMPSE, .glimpse = {of->session, event}});
        self->wait_ms = SAMPLE_INTERVAL_MS;
    } else if (self->wait_ms < QUIET_INTERVAL_MAX_MS) {
        self->wait_ms *= 2;
    }
    peer_after(actor->peer, &self->alarm, self->wait_ms, sample, self);
}

static void stop_sampling(void *object)
{
    alarm_cancel(&((sampler_t *)object)->alarm);
}

void output_show_live(shell_t *self, arena_t *arena, live_output_t of)
{
    sampler_t *sampler = arena_adopt(arena, arena_alloc(arena, sizeof *sampler), stop_sampling);
    *sampler = (sampler_t){.shell = self, .of = of, .wait_ms = SAMPLE_INTERVAL_MS};
    peer_after(self->actor->peer, &sampler->alarm, SAMPLE_INTERVAL_MS, sample, sampler);
}

void output_on_read(void *state, const envelope_t *in)
{
    shell_t *self = state;
    arena_t *arena = self->actor->scratch;
    const read_output_msg_t *asked = &in->msg.read_output;
    if (!name_is_valid(asked->session) || !name_is_valid(asked->task) || *asked->task != 't' ||
        asked->offset < 0) {
        peer_refuse(self->actor->peer, &in->header, REFUSAL_INVALID,
                    "`read_output` takes a session's id, a task's id and an offset from 0");
        return;
    }
    /* What follows the head moves as the command goes on, so all of it is one page, the last. */
    bool last = asked->offset > SPILL_HEAD_SIZE - PAGE_SIZE;
    excerpt_t page = keeper_read_output(arena, output_path(self, asked->session, asked->task),
                                        asked->offset, last ? OUTPUT_SIZE_MAX : PAGE_SIZE);
    const char *id = shell_id(self, asked->session, session_call_of_task(arena, asked->task));
    if (asked->offset + (int64_t)page.bytes.size < page.file_size || map_get(self->background, id))
        page.bytes.size = printed_whole_size(page.bytes);

    int64_t next = asked->offset + (int64_t)page.bytes.size;
    output_msg_t output = {.next = next > SPILL_HEAD_SIZE ? OUTPUT_SIZE_MAX : next};
    peer_reply(self->actor->peer, &in->header, &(msg_t){MSG_OUTPUT, .output = output},
               &(secrets_t){.output = text_repaired(arena, page.bytes.data, page.bytes.size)});
}
