#include "actors/capability/hooks/answer.h"

#include "proto/base/text.h"
#include "store/config/redact.h"

#include <strings.h>

enum { STATUS_BLOCKS = 2, STATUS_NOT_EXECUTABLE = 126, STATUS_NOT_FOUND = 127 };

#define SPACE " \t\r\n"
#define BOM "\xEF\xBB\xBF"

/* The bytes as text that may be logged, or NULL if they are blank. */
static const char *tidy(const speaker_t *speaker, bytes_t bytes, size_t size_max)
{
    if (!bytes.size)
        return NULL;
    const char *text = redact_bytes(speaker->arena, speaker->secrets, bytes);
    text += strspn(text, SPACE);
    size_t size = strlen(text);
    while (size && strchr(SPACE, text[size - 1]))
        size--;
    return size ? text_excerpt(speaker->arena, arena_copy(speaker->arena, text, size), size_max,
                               "for want of room")
                : NULL;
}

static const char *say(const speaker_t *speaker, const char *what, bytes_t detail)
{
    const char *text = tidy(speaker, detail, ANSWER_NOTICE_SIZE_MAX);
    return ARENA_CONCAT(speaker->arena, speaker->name, " ", what, text ? ": " : ".", text);
}

static void notify(answer_t *self, const speaker_t *speaker, const char *what, bytes_t detail)
{
    *LIST_PUSH(speaker->arena, &self->notices) = say(speaker, what, detail);
}

static bool can_block(hook_point_t point)
{
    return point != HOOK_SESSION_START && point != HOOK_NOTIFICATION;
}

static void decide(answer_t *self, const speaker_t *speaker, hook_decision_t decision,
                   bytes_t reason)
{
    if (decision == HOOK_BLOCK && !can_block(speaker->point)) {
        notify(self, speaker, "cannot block, but says", reason);
        return;
    }
    if (decision <= self->decision)
        return;
    self->decision = decision;
    if (decision == HOOK_ALLOW)
        return;
    self->reason = tidy(speaker, reason, ANSWER_TEXT_SIZE_MAX);
    if (!self->reason)
        self->reason = say(speaker, "gave no reason", (bytes_t){0});
}

/* A field of `hookSpecificOutput`. Scripts often put one beside that instead. */
static json_object *holder_of(json_object *output, const char *key)
{
    json_object *specific = json_get(output, "hookSpecificOutput");
    return json_get(specific, key) ? specific : output;
}

static bytes_t specific_text(json_object *output, const char *key)
{
    return json_bytes(holder_of(output, key), key);
}

static bytes_t reason_in(json_object *output)
{
    bytes_t reason = specific_text(output, "permissionDecisionReason");
    reason = reason.size ? reason : specific_text(output, "reason");
    return reason.size ? reason : json_bytes(output, "systemMessage");
}

static void read_decision(answer_t *self, const speaker_t *speaker, json_object *output,
                          const char *key)
{
    static const struct {
        const char *word;
        hook_decision_t decision;
    } words[] = {
        {"allow", HOOK_ALLOW}, {"approve", HOOK_ALLOW}, {"ask", HOOK_ASK},
        {"defer", HOOK_ASK},   {"deny", HOOK_BLOCK},    {"block", HOOK_BLOCK},
    };
    json_object *value = json_get(holder_of(output, key), key);
    const char *word = value ? json_object_get_string(value) : "";
    for (size_t i = 0; i < ARRAY_COUNT(words); i++) {
        if (strcasecmp(word, words[i].word) != 0)
            continue;
        if (words[i].decision == HOOK_BLOCK || speaker->point == HOOK_BEFORE_CALL)
            decide(self, speaker, words[i].decision, reason_in(output));
        return;
    }
    if (*word)
        notify(self, speaker, ARENA_CONCAT(speaker->arena, "gave an unknown ", key),
               (bytes_t){word, strlen(word)});
}

static void read_input(answer_t *self, const speaker_t *speaker, json_object *output)
{
    json_object *input = json_get(holder_of(output, "updatedInput"), "updatedInput");
    if (json_is(input, json_type_object)) {
        self->input = input;
    } else if (input) {
        const char *fault = say(speaker, "gave an updatedInput that is no object", (bytes_t){0});
        decide(self, speaker, HOOK_BLOCK, (bytes_t){fault, strlen(fault)});
    }
}

static void read_object(answer_t *self, const speaker_t *speaker, json_object *output)
{
    read_decision(self, speaker, output, "decision");
    if (speaker->point == HOOK_BEFORE_CALL) {
        read_decision(self, speaker, output, "permissionDecision");
        read_input(self, speaker, output);
    }
    if (json_is(json_get(output, "continue"), json_type_boolean) &&
        !json_flag(output, "continue") && speaker->point != HOOK_NOTIFICATION)
        decide(self, speaker, HOOK_HALT, json_bytes(output, "stopReason"));
    self->context = tidy(speaker, specific_text(output, "additionalContext"), ANSWER_TEXT_SIZE_MAX);

    bytes_t message = json_bytes(output, "systemMessage");
    const char *text = tidy(speaker, message, ANSWER_TEXT_SIZE_MAX);
    if (text && !text_equal(text, self->reason))
        notify(self, speaker, "says", message);
    json_object *specific = json_get(output, "hookSpecificOutput");
    if (json_get(specific, "updatedToolOutput") || json_get(specific, "updatedMCPToolOutput"))
        notify(self, speaker, "cannot change a result, so the model gets it as it was",
               (bytes_t){0});
}

/* The object that the output is. Otherwise NULL, with an error if it begins like one. */
static json_object *parse(const speaker_t *speaker, bytes_t output, err_t *err)
{
    const char *text = text_repaired(speaker->arena, output.data, output.size);
    text += text_starts(text, BOM) ? strlen(BOM) : 0;
    text += strspn(text, SPACE);
    json_object *object = NULL;
    bool is_json =
        *text == '{' && json_parse(speaker->arena, text, strlen(text), &object, err) == 0;
    return is_json ? object : NULL;
}

answer_t answer_read(const speaker_t *speaker, int status, bytes_t output, bytes_t errors)
{
    answer_t self = {0};
    err_t err = {0};
    json_object *object = parse(speaker, output, &err);
    if (status == STATUS_NOT_EXECUTABLE || status == STATUS_NOT_FOUND)
        return answer_missing(
            speaker, arena_printf(speaker->arena, "could not start (status %d)", status), errors);
    if (status == STATUS_BLOCKS)
        decide(&self, speaker, HOOK_BLOCK,
               errors.size ? errors
               : object    ? reason_in(object)
                           : output);
    else if (status != 0)
        notify(&self, speaker, arena_printf(speaker->arena, "failed with status %d", status),
               errors);
    else if (object)
        read_object(&self, speaker, object);
    else if (speaker->point == HOOK_SESSION_START || speaker->point == HOOK_PROMPT)
        self.context = tidy(speaker, output, ANSWER_TEXT_SIZE_MAX);
    else if (*err.text)
        notify(&self, speaker, "printed bad JSON, which counts for nothing",
               (bytes_t){err.text, strlen(err.text)});
    return self;
}

answer_t answer_missing(const speaker_t *speaker, const char *outcome, bytes_t errors)
{
    answer_t self = {0};
    if (speaker->point == HOOK_BEFORE_CALL)
        return (answer_t){HOOK_BLOCK, .reason = say(speaker, outcome, errors)};
    notify(&self, speaker, outcome, errors);
    return self;
}

answer_t answer_prevented(const speaker_t *speaker, const char *outcome, bytes_t detail)
{
    if (speaker->point != HOOK_PROMPT)
        return answer_missing(speaker, outcome, detail);
    return (answer_t){HOOK_BLOCK,
                      .reason = ARENA_CONCAT(speaker->arena, say(speaker, outcome, detail),
                                             " Send the prompt again.")};
}

static const char *joined(arena_t *arena, const char *one, const char *other)
{
    if (!one || !other || text_equal(one, other))
        return one ? one : other;
    return text_excerpt(arena, ARENA_CONCAT(arena, one, "\n\n", other), RESULT_SIZE_MAX,
                        "for want of room");
}

void answer_join(answer_t *self, const answer_t *next, arena_t *arena)
{
    _Static_assert(HOOK_ALLOW < HOOK_ASK && HOOK_ASK < HOOK_BLOCK && HOOK_BLOCK < HOOK_HALT,
                   "decisions are in order of strictness");
    if (next->decision > self->decision) {
        self->decision = next->decision;
        self->reason = NULL;
    }
    if (next->decision == self->decision)
        self->reason = joined(arena, self->reason, next->reason);
    self->context = joined(arena, self->context, next->context);
    LIST_EACH (notice, &next->notices)
        str_list_add(&self->notices, *notice, arena);
    if (self->input && next->input && !json_object_equal(self->input, next->input))
        str_list_add(&self->notices,
                     "Several hooks changed this call's input, and only the last change holds.",
                     arena);
    if (next->input)
        self->input = next->input;
}
