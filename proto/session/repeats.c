#include "proto/session/repeats.h"

#include "proto/base/hash.h"
#include "proto/base/json.h"
#include "proto/base/text.h"
#include "proto/session/session.h"

#include <ctype.h>
#include <inttypes.h>
#include <json-c/linkhash.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

enum {
    DIGEST_DIGIT_COUNT = 12, /* in hex, so that a JSON number holds a digest exactly */
    ID_SIZE_MAX = 10,
    WAIT_MIN_MS = 100, /* a `task_output` that was answered sooner has not waited */
};

/* Takes the buffer. */
static int64_t digest_of(arena_t *arena, buf_t *text)
{
    char *hex = hash_bytes(arena, buf_text(text), text->size);
    buf_free(text);
    hex[DIGEST_DIGIT_COUNT] = '\0';
    return strtoll(hex, NULL, 16);
}

/* The digest of a set, which is the same in any order. */
static int64_t combine(int64_t one, int64_t other)
{
    return (one + other) % ((int64_t)1 << 4 * DIGEST_DIGIT_COUNT);
}

/* Moves `*text` to its next word, and gives that word's size, or 0. Every result passes through
 * here, and strspn would build a table of the letters for each word. */
static inline size_t next_word(const char **text)
{
    const char *start = *text;
    while (*start && !isalnum((unsigned char)*start))
        start++;
    const char *end = start;
    while (isalnum((unsigned char)*end))
        end++;
    *text = start;
    return (size_t)(end - start);
}

/* Appends the text from `*rest` up to a word, and moves `*rest` past that word. */
static void cut_word(buf_t *out, const char **rest, const char *word, size_t size)
{
    buf_add(out, *rest, (size_t)(word - *rest));
    *rest = word + size;
}

/* The number in an id of the session's such as t3, or 0 if the word is none. */
static int64_t id_number(const session_t *session, const char *word, size_t size, char letter)
{
    if (*word != letter || size > ID_SIZE_MAX || strspn(word + 1, DIGITS) != size - 1)
        return 0;
    int64_t number = strtoll(word + 1, NULL, 10);
    return number <= session->call_count ? number : 0;
}

/* A recent task is named by its distance from the latest one. So a call on each of several tasks is
 * no repeat, and a call on a task that was just started again is one. An older task keeps its name,
 * or a call that names it would never be the same while others are being started. */
static void put_input(buf_t *out, const session_t *session, const char *text)
{
    const char *rest = text;
    for (size_t size; (size = next_word(&text)); text += size) {
        int64_t task = id_number(session, text, size, 't');
        int64_t distance = session->repeats.task - task;
        if (task && distance >= 0 && distance < CYCLE_LENGTH_MAX) {
            cut_word(out, &rest, text, size);
            buf_printf(out, "t-%" PRId64, distance);
        }
    }
    buf_puts(out, rest);
}

static void put_output(buf_t *out, const session_t *session, const call_t *call, const char *text)
{
    bool names_sessions = text_equal(call->name, "agent");
    bool follows_pid = false;
    const char *rest = text;
    for (size_t size; (size = next_word(&text)); text += size) {
        bool is_id = id_number(session, text, size, 't') || id_number(session, text, size, 'c') ||
                     (follows_pid && strspn(text, DIGITS) == size) ||
                     (names_sessions && size == strlen(session->id));
        if (is_id)
            cut_word(out, &rest, text, size);
        follows_pid = size == strlen("pid") && strncasecmp(text, "pid", size) == 0;
    }
    buf_puts(out, rest);
}

void repeats_on_called(const session_t *session, call_t *call, const event_t *called)
{
    if (session_is_hosted(session))
        return;
    arena_t *arena = arena_new();
    buf_t text = {0};
    buf_puts(&text, call->name);
    call->digest = digest_of(arena, &text);
    json_object *input = json_parse_object(arena, called->tool_called.input);
    if (input) {
        json_object_object_foreach (input, key, value) {
            buf_printf(&text, "%s=", key);
            put_input(&text, session, value ? json_object_get_string(value) : "");
            call->digest = combine(call->digest, digest_of(arena, &text));
        }
    }
    if (text_equal(call->name, "task_output") &&
        (json_get(input, "wait") || json_get(input, "until")))
        call->waits_from = called->time;
    arena_destroy(&arena);
}

static int64_t result_digest(const session_t *session, const call_t *call,
                             const tool_finished_event_t *result)
{
    buf_t text = {0};
    buf_printf(&text, "%" PRId64 " %d %" PRId64 " ", call->digest, result->status,
               result->exit.value);
    put_output(&text, session, call, result->output);
    LIST_EACH (attachment, &result->attachments)
        buf_puts(&text, attachment->data ? attachment->data : "");
    arena_t *arena = arena_new();
    int64_t digest = digest_of(arena, &text);
    arena_destroy(&arena);
    return digest;
}

static void end_round(repeats_t *self, arena_t *arena)
{
    LIST_EACH (round, &self->rounds)
        round->matches = round->digest == self->digest ? round->matches + 1 : 0;
    if (self->rounds.count < CYCLE_LENGTH_MAX)
        *LIST_PUSH(arena, &self->rounds) = (call_round_t){0};
    for (size_t i = self->rounds.count - 1; i > 0; i--)
        self->rounds.items[i].digest = self->rounds.items[i - 1].digest;
    self->rounds.items->digest = self->digest;
    self->digest = 0;
    self->told = false;
}

void repeats_on_finished(session_t *session, const call_t *call, const event_t *finished,
                         arena_t *arena)
{
    repeats_t *self = &session->repeats;
    if (session_is_hosted(session))
        return;
    self->digest = combine(self->digest, result_digest(session, call, &finished->tool_finished));
    self->waited |= call->waits_from && finished->time - call->waits_from >= WAIT_MIN_MS &&
                    session_task_count(session);
    if (session->calls.count > 1)
        return;
    if (self->waited)
        repeats_reset(self);
    else
        end_round(self, arena);
}

void repeats_on_task_started(repeats_t *self, const char *task)
{
    self->task = (int32_t)strtol(task + strcspn(task, DIGITS), NULL, 10);
}

void repeats_reset(repeats_t *self)
{
    *self = (repeats_t){.task = self->task};
}

cycle_t repeats_cycle(const repeats_t *self)
{
    cycle_t most = {1, 1};
    for (int64_t length = 1; length <= (int64_t)self->rounds.count; length++) {
        int64_t matches = self->rounds.items[length - 1].matches;
        if (matches % length == 0 && 1 + matches / length > most.times)
            most = (cycle_t){length, 1 + matches / length};
    }
    return most;
}
