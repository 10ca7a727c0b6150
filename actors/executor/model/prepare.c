#include "actors/executor/model/prepare.h"

#include "actors/executor/model/image.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/session/tools.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#define OUR_ID_PREFIX "troupe_"
#define NO_TEXT "(empty message)"
#define NO_OUTPUT "(no output)"
#define BRIDGE "Noted."
#define GO_ON "<troupe>Go on from these results.</troupe>"

enum { SHORT_ID_SIZE = 9 };

typedef struct {
    arena_t *arena;
    const settings_t *settings;
    const api_limits_t *limits;
    const quirks_t *quirks;
    history_t *out;
    str_list_t *notices;
    bool is_new;             /* the entry in hand has content that no reply has followed */
    size_t image_count;      /* of those sent so far */
    uint32_t image_side_max; /* likewise */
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

static const char *short_id(arena_t *arena, const tool_call_t *tool_call)
{
    const char *id = tool_call->id;
    if (id && strlen(id) == SHORT_ID_SIZE && is_plain(id) && !strpbrk(id, "-_"))
        return id;
    return arena_copy(arena, hash_text(arena, tool_call->call), SHORT_ID_SIZE);
}

/* Chooses the id under which a call is sent back. A server accepts ids as long as its own, and its
 * reasoning may refer to them. An id in troupe's own form is replaced, since a model may have
 * imitated it and it could clash with a later one. */
static const char *legal_id(const preparer_t *self, const tool_call_t *tool_call, bool is_own)
{
    if (self->quirks->short_ids)
        return short_id(self->arena, tool_call);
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
    if (!tool_call.output.json.data) {
        tool_call.output = quoted_make(self->arena, OUTCOME_UNKNOWN);
        tool_call.failed = true;
    } else if (!tool_call.output.has_words) {
        tool_call.output = QUOTED(NO_OUTPUT);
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
    *LIST_PUSH(arena, &plain.parts) = (part_t){.kind = PART_TEXT, .text = reply->text};
    for (size_t i = 0; i < reply->calls.count; i++)
        *LIST_PUSH(arena, &plain.parts) = (part_t){.kind = PART_CALL, .call = i};
    return plain;
}

static quoted_t unless_blank(quoted_t text)
{
    return text.has_words ? text : (quoted_t){0};
}

/* The parts to send back: none if the reply has neither text nor calls. */
static part_list_t prepare_parts(const preparer_t *self, const part_list_t *parts)
{
    part_list_t kept = {0};
    LIST_RESERVE(self->arena, &kept, parts->count);
    size_t spoken_count = 0;
    LIST_EACH (part, parts) {
        if (part->kind == PART_TEXT && !part->text.has_words)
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
    history_entry_t out = {.is_reply = true, .text = unless_blank(reply->text)};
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

/* Counts the image among those sent and returns NULL, or returns why the API would refuse it. When
 * images clash it is the later that is left out, so that what was sent before stays as it was. */
static const char *admit_image(preparer_t *self, const image_t *image)
{
    const api_limits_t *limits = self->limits;
    bytes_t data = image->data.json;
    if (data.size > limits->image_size_max)
        return arena_printf(self->arena, "is past its API's limit of %zu MiB in base64",
                            limits->image_size_max / MIB);
    uint32_t side = image_longer_side(data);
    if (side > limits->image_side_max)
        return arena_printf(self->arena,
                            "is %" PRIu32 " pixels long, past its API's limit of %" PRIu32, side,
                            limits->image_side_max);
    side = MAX(side, self->image_side_max);
    if (self->image_count >= limits->few_images_max && side > limits->many_image_side_max)
        return arena_printf(self->arena,
                            "comes after %zu others, and its API takes so many only if none is "
                            "over %" PRIu32 " pixels long",
                            self->image_count, limits->many_image_side_max);
    self->image_count++;
    self->image_side_max = side;
    return NULL;
}

/* An image that the API would refuse gives way to a remark, or every later request would fail. */
static void prepare_images(preparer_t *self, quoted_t *text, image_list_t *images)
{
    if (!self->limits->image_size_max)
        return;
    arena_t *arena = self->arena;
    image_list_t kept = {0};
    LIST_EACH (image, images) {
        size_t count = self->image_count;
        const char *why = admit_image(self, image);
        if (!why) {
            *LIST_PUSH(arena, &kept) = *image;
            continue;
        }
        *text = quoted_extend(arena, *text,
                              arena_printf(arena, "%s(An image is left out here: it %s.)",
                                           text->json.data ? "\n" : "", why));
        if (self->is_new)
            str_list_add(self->notices,
                         arena_printf(arena, "%s has not seen an image, which %s; %s.",
                                      self->settings->model, why,
                                      count < self->limits->few_images_max
                                          ? "give it a smaller copy"
                                          : "compact the session, and give it a smaller copy"),
                         arena);
    }
    *images = kept;
}

static bool awaits_reply(const history_t *history)
{
    size_t count = history->entries.count;
    const history_entry_t *last = count ? &history->entries.items[count - 1] : NULL;
    return last && (!last->is_reply || last->calls.count);
}

/* A server whose roles must alternate gets a short reply before a prompt that follows a prompt or a
 * result. Merging the two instead would change what was sent before. */
static void add_prompt(preparer_t *self, quoted_t text, image_list_t images)
{
    if (self->quirks->alternates && awaits_reply(self->out)) {
        history_entry_t bridge = {.is_reply = true, .text = QUOTED(BRIDGE)};
        bridge.replay = plain_replay(self->arena, &bridge);
        *LIST_PUSH(self->arena, &self->out->entries) = bridge;
    }
    *LIST_PUSH(self->arena, &self->out->entries) = (history_entry_t){
        .text = text.json.data || images.count ? text : QUOTED(NO_TEXT), .images = images};
}

/* Images that a result may not hold follow the results, as the user's. */
static void add_reply(preparer_t *self, history_entry_t reply)
{
    if (!reply.replay.parts.count)
        return;
    *LIST_PUSH(self->arena, &self->out->entries) = reply;
    LIST_EACH (tool_call, &reply.calls) {
        prepare_images(self, &tool_call->output, &tool_call->images);
        bool is_plain_text =
            self->limits->plain_results || (self->limits->plain_errors && tool_call->failed);
        if (!tool_call->images.count || !is_plain_text)
            continue;
        add_prompt(self, quoted_extend(self->arena, QUOTED("From this tool call: "), tool_call->id),
                   tool_call->images);
        tool_call->images = (image_list_t){0};
    }
}

/* Providers check the reasoning of the replies since the last prompt. So if the last reply that
 * goes without its reasoning has calls, a prompt must follow their results. Gives that reply, or
 * NULL. */
static const history_entry_t *reply_without_reasoning(const history_t *history,
                                                      const recipient_t *recipient)
{
    for (size_t i = history->entries.count; i-- > 0;) {
        const history_entry_t *entry = &history->entries.items[i];
        bool is_own = text_equal(entry->model, recipient->settings->model);
        if (!entry->is_reply || (is_own && i >= history->replay_from))
            continue;
        bool is_missed = is_own ? entry->replay.api != api_none : recipient->needs_reasoning;
        return is_missed && entry->calls.count ? entry : NULL;
    }
    return NULL;
}

/* The built-in tools come first, so it is MCP tools that are left out. */
static void limit_tools(preparer_t *self, bool begins_turn)
{
    tool_spec_list_t *tools = &self->out->tools;
    size_t count_max = (size_t)self->quirks->tool_count_max;
    if (!count_max || tools->count <= count_max)
        return;
    if (begins_turn)
        *LIST_PUSH(self->arena, self->notices) = arena_printf(
            self->arena,
            "%s takes only %zu tools, so the last %zu are left out, from %s on; use fewer MCP "
            "servers.",
            self->settings->model, count_max, tools->count - count_max,
            tools->items[count_max].name);
    tools->count = count_max;
}

int history_prepare(arena_t *arena, const history_t *self, const recipient_t *recipient,
                    history_t *out, str_list_t *notices, err_t *err)
{
    preparer_t preparer = {arena, recipient->settings, recipient->limits, recipient->quirks,
                           out,   .notices = notices};
    *out = (history_t){.system = text_is_blank(self->system) ? NULL : self->system,
                       .tools = self->tools};
    LIST_RESERVE(arena, &out->entries, self->entries.count);
    size_t replied_count = history_replied_count(self);
    limit_tools(&preparer, replied_count < self->entries.count);
    const history_entry_t *lacking = reply_without_reasoning(self, recipient);

    for (size_t i = 0; i < self->entries.count; i++) {
        history_entry_t entry = self->entries.items[i];
        preparer.is_new = i + 1 >= replied_count;
        if (entry.is_reply) {
            add_reply(&preparer, prepare_reply(&preparer, &entry, i >= self->replay_from));
            if (lacking == &self->entries.items[i])
                add_prompt(&preparer, QUOTED(GO_ON), (image_list_t){0});
            continue;
        }
        quoted_t text = unless_blank(entry.text);
        prepare_images(&preparer, &text, &entry.images);
        add_prompt(&preparer, text, entry.images);
    }
    if (!awaits_reply(out))
        return err_set(err, "the conversation holds nothing for the model to answer; prompt again");
    return 0;
}
