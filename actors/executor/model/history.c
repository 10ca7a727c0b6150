#include "actors/executor/model/history.h"

#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/session/tools.h"

#include <ctype.h>
#include <string.h>

#define OUR_ID_PREFIX "troupe_"
#define NO_TEXT "(empty message)"
#define NO_OUTPUT "(no output)"

typedef struct {
    arena_t *arena;
    const settings_t *settings;
    const api_limits_t *limits;
} preparer_t;

static bool is_plain(const char *text)
{
    return *text && !text[strspn(text, TOOL_NAME_BYTES)];
}

/* A model may call a tool by any name, but an API takes back only a legal one. */
static const char *legal_name(arena_t *arena, const char *name)
{
    if (is_plain(name) && strlen(name) <= TOOL_NAME_SIZE_MAX)
        return name;
    char *legal = arena_printf(arena, "%.*s", TOOL_NAME_SIZE_MAX, *name ? name : "_");
    for (char *at = legal; *(at += strspn(at, TOOL_NAME_BYTES));)
        *at = '_';
    return legal;
}

/* Chooses the id under which a call is sent back. A server accepts ids as long as its own, and its
 * reasoning may refer to them. An id in troupe's own form is replaced, since a model may have
 * imitated it and it could clash with a later one. */
static const char *legal_id(const preparer_t *self, const tool_call_t *tool_call, bool is_own)
{
    bool legal = !text_is_blank(tool_call->id) && !text_starts(tool_call->id, OUR_ID_PREFIX) &&
                 (is_own || strlen(tool_call->id) <= self->limits->id_size_max) &&
                 (!self->limits->plain_ids || is_plain(tool_call->id));
    return legal ? tool_call->id
                 : arena_printf(self->arena, OUR_ID_PREFIX "%.16s",
                                hash_text(self->arena, tool_call->call));
}

static tool_call_t prepare_call(const preparer_t *self, tool_call_t tool_call, bool is_own)
{
    tool_call.id = legal_id(self, &tool_call, is_own);
    tool_call.name = legal_name(self->arena, tool_call.name);
    if (!tool_call.output) {
        tool_call.output = OUTCOME_UNKNOWN;
        tool_call.failed = true;
    } else if (text_is_blank(tool_call.output)) {
        tool_call.output = NO_OUTPUT;
    }
    return tool_call;
}

static bool replay_fits(const preparer_t *self, const history_entry_t *reply)
{
    size_t call_count = 0;
    LIST_EACH (part, &reply->replay.parts)
        call_count += part->kind == PART_CALL;
    return reply->replay.api == self->settings->api && call_count == reply->calls.count;
}

/* A replay of the reply's text and then its calls, with no opaque parts. */
static replay_t plain_replay(arena_t *arena, const history_entry_t *reply)
{
    replay_t plain = {0};
    LIST_RESERVE(arena, &plain.parts, 1 + reply->calls.count);
    *LIST_PUSH(arena, &plain.parts) =
        (part_t){.kind = PART_TEXT, .text = {reply->text, strlen(reply->text)}};
    for (size_t i = 0; i < reply->calls.count; i++)
        *LIST_PUSH(arena, &plain.parts) = (part_t){.kind = PART_CALL, .call = i};
    return plain;
}

static bool is_blank_text(const part_t *part)
{
    for (size_t i = 0; i < part->text.size; i++)
        if (!isspace((unsigned char)part->text.data[i]))
            return false;
    return part->kind == PART_TEXT;
}

/* The parts to send back: none if the reply has neither text nor calls. */
static part_list_t prepare_parts(const preparer_t *self, const part_list_t *parts)
{
    part_list_t kept = {0};
    LIST_RESERVE(self->arena, &kept, parts->count);
    size_t spoken_count = 0;
    LIST_EACH (part, parts) {
        if (is_blank_text(part))
            continue;
        *LIST_PUSH(self->arena, &kept) = *part;
        if (part->kind != PART_REASONING)
            spoken_count = kept.count;
    }
    if (!spoken_count || !self->limits->reasoning_ends)
        kept.count = spoken_count;
    return kept;
}

static history_entry_t prepare_reply(const preparer_t *self, const history_entry_t *reply,
                                     bool is_recent)
{
    bool is_own = text_equal(reply->model, self->settings->model);
    history_entry_t out = {.is_reply = true,
                           .text = text_is_blank(reply->text) ? NULL : reply->text};
    if (is_own && is_recent && replay_fits(self, reply)) {
        out.replay = reply->replay;
        out.thought = reply->thought;
    } else {
        out.replay = plain_replay(self->arena, reply);
    }
    out.replay.parts = prepare_parts(self, &out.replay.parts);
    LIST_EACH (tool_call, &reply->calls)
        *LIST_PUSH(self->arena, &out.calls) = prepare_call(self, *tool_call, is_own);
    return out;
}

static history_entry_t prepare_prompt(history_entry_t prompt)
{
    if (text_is_blank(prompt.text))
        prompt.text = prompt.images.count ? NULL : NO_TEXT;
    return prompt;
}

bool history_has_oversized_image(const history_t *self, const api_limits_t *limits)
{
    for (size_t i = self->past_count; limits->image_size_max && i < self->entries.count; i++)
        LIST_EACH (image, &self->entries.items[i].images)
            if (strlen(image->data) > limits->image_size_max)
                return true;
    return false;
}

/* Consecutive entries of the user's are not merged, as that would change what was sent before. */
int history_prepare(arena_t *arena, const history_t *self, const settings_t *settings,
                    const api_limits_t *limits, history_t *out, err_t *err)
{
    const preparer_t preparer = {arena, settings, limits};
    *out = (history_t){.system = text_is_blank(self->system) ? NULL : self->system,
                       .tools = self->tools};
    LIST_RESERVE(arena, &out->entries, self->entries.count);
    bool awaits_reply = false;
    for (size_t i = 0; i < self->entries.count; i++) {
        const history_entry_t *raw = &self->entries.items[i];
        history_entry_t entry = raw->is_reply
                                    ? prepare_reply(&preparer, raw, i >= self->replay_from)
                                    : prepare_prompt(*raw);
        if (entry.is_reply && !entry.replay.parts.count)
            continue;
        *LIST_PUSH(arena, &out->entries) = entry;
        awaits_reply = !entry.is_reply || entry.calls.count;
    }
    if (!awaits_reply)
        return err_set(err, "the conversation holds nothing for the model to answer; prompt again");
    return 0;
}
