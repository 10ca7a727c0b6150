/* A command's output file, as text for a result or a task's end, live for followers, and in pages
 * for a client. */
#include "actors/capability/shell/parts.h"
#include "actors/keeper/spill.h"
#include "proto/base/text.h"
#include "proto/os/clip.h"
#include "proto/session/session.h"
#include "store/config/redact.h"

#include <string.h>

enum {
    /* Leaves room in a clipped result for the remarks. */
    TEXT_SIZE_MAX = RESULT_SIZE_MAX - 512,
    TAIL_SIZE = 2 * KIB,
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

static bytes_t presentable(arena_t *arena, bytes_t raw, const secrets_t *secrets)
{
    const char *text = redact_bytes(arena, secrets, raw);
    return (bytes_t){text, strlen(text)};
}

/* This and the functions below read more than they keep, so that no cut falls inside a key. */
static bool read_head(arena_t *arena, const char *path, excerpt_t *head)
{
    *head = keeper_read_output(arena, path, 0, RESULT_SIZE_MAX);
    return head->file_size <= RESULT_SIZE_MAX &&
           presentable(arena, head->bytes, NULL).size <= RESULT_SIZE_MAX;
}

const char *output_clipped(arena_t *arena, const char *path, int64_t total,
                           const secrets_t *secrets)
{
    excerpt_t head;
    if (read_head(arena, path, &head))
        return presentable(arena, head.bytes, secrets).data;
    excerpt_t tail = keeper_read_output(arena, path, -TEXT_SIZE_MAX, TEXT_SIZE_MAX);
    return clip_ends(arena, presentable(arena, head.bytes, secrets),
                     presentable(arena, tail.bytes, secrets),
                     total > tail.file_size ? total : tail.file_size, path, TEXT_SIZE_MAX);
}

void output_tidy(arena_t *arena, const char *path)
{
    excerpt_t head;
    if (read_head(arena, path, &head))
        keeper_remove_output(path);
}

static const char *last_of(arena_t *arena, bytes_t raw, const secrets_t *secrets, size_t size_max)
{
    bytes_t text = presentable(arena, raw, secrets);
    if (text.size <= size_max)
        return text.data;
    return arena_printf(arena, "…%s", text.data + text_floor(text.data, text.size - size_max));
}

const char *output_tail(arena_t *arena, const char *path, const secrets_t *secrets)
{
    excerpt_t raw = keeper_read_output(arena, path, -2 * TAIL_SIZE, 2 * TAIL_SIZE);
    return last_of(arena, raw.bytes, secrets, TAIL_SIZE);
}

const char *output_with_remark(arena_t *arena, const char *text, const char *remark)
{
    return arena_printf(arena, "%s%s[%s]", text, !*text || text_ends(text, "\n") ? "" : "\n",
                        remark);
}

const char *output_with_losses(arena_t *arena, const char *text, const claim_t *claim)
{
    if (!claim->output_error)
        return text;
    return output_with_remark(
        arena, text,
        arena_printf(arena, "Some output could not be saved: %s.", strerror(claim->output_error)));
}

/* The size without a last character that lacks its end. */
static size_t whole_size(bytes_t bytes)
{
    size_t last = bytes.size ? text_floor(bytes.data, bytes.size - 1) : 0;
    bool leads = (bytes.data[last] & 0xc0) == 0xc0;
    return leads && !text_is_valid(bytes.data + last, bytes.size - last) ? last : bytes.size;
}

/* A running command's file is sampled on a timer, so that the cost does not depend on how much the
 * command prints. */
typedef struct {
    shell_t *shell;
    const job_t *job;
    const char *path;
    int64_t size;
    int64_t wait_ms;
    alarm_t alarm;
} sampler_t;

static void sample(void *context)
{
    sampler_t *self = context;
    const job_t *job = self->job;
    actor_t *actor = self->shell->actor;
    excerpt_t raw =
        keeper_read_output(actor->scratch, self->path, -2 * SAMPLE_SIZE, 2 * SAMPLE_SIZE);
    if (raw.file_size != self->size) {
        self->size = raw.file_size;
        raw.bytes.size = whole_size(raw.bytes);
        raw.bytes.size = redact_safe_size(&job->secrets, raw.bytes);
        const char *text = last_of(actor->scratch, raw.bytes, &job->secrets, SAMPLE_SIZE);
        event_t event = {EVENT_TOOL_PRINTED, .tool_printed = {job->call, self->size, text}};
        peer_tell(actor->peer, NAME_REGISTRY,
                  &(msg_t){MSG_GLIMPSE, .glimpse = {job->session, event}});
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

void output_show_live(shell_t *self, job_t *job, const char *path)
{
    sampler_t *sampler =
        arena_adopt(job->arena, arena_alloc(job->arena, sizeof *sampler), stop_sampling);
    *sampler = (sampler_t){.shell = self, .job = job, .path = path, .wait_ms = SAMPLE_INTERVAL_MS};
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
        page.bytes.size = whole_size(page.bytes);

    int64_t next = asked->offset + (int64_t)page.bytes.size;
    output_msg_t output = {.next = next > SPILL_HEAD_SIZE ? OUTPUT_SIZE_MAX : next};
    peer_reply(self->actor->peer, &in->header, &(msg_t){MSG_OUTPUT, .output = output},
               &(secrets_t){.output = text_repaired(arena, page.bytes.data, page.bytes.size)});
}
