#include "actors/executor/transcript/refused_images.h"

#include "proto/base/hash.h"
#include "proto/base/json.h"
#include "proto/base/number.h"
#include "proto/base/text.h"

#define PATH_BYTES "abcdefghijklmnopqrstuvwxyz0123456789_.[]"

static const char *digest_of(arena_t *arena, const image_t *image)
{
    return hash_text(arena, quoted_text(arena, image->data));
}

static void list_backwards(arena_t *arena, const image_list_t *images, str_list_t *digests)
{
    for (size_t i = images->count; i-- > 0;)
        str_list_add(digests, digest_of(arena, &images->items[i]), arena);
}

str_list_t images_list(arena_t *arena, const history_t *history, size_t *unseen_count)
{
    str_list_t digests = {0};
    bool is_seen = false;
    *unseen_count = 0;
    for (size_t i = history->entries.count; i-- > 0;) {
        const history_entry_t *entry = &history->entries.items[i];
        for (size_t j = entry->calls.count; j-- > 0;)
            list_backwards(arena, &entry->calls.items[j].images, &digests);
        list_backwards(arena, &entry->images, &digests);
        if (!is_seen)
            *unseen_count = digests.count;
        is_seen |= entry->is_reply;
    }
    return digests;
}

/* Replaces the text and the list, and changes neither in place: another history may share them. */
static size_t drop_from(arena_t *arena, quoted_t *text, image_list_t *images,
                        const str_list_t *digests)
{
    image_list_t kept = {0};
    LIST_EACH (image, images)
        if (digests->count && !str_list_has(digests, digest_of(arena, image)))
            *LIST_PUSH(arena, &kept) = *image;
    if (kept.count == images->count)
        return 0;
    *images = kept;
    *text = quoted_extend(arena, *text, "\n[An image was here, which the model refused.]");
    return text->json.size;
}

size_t images_drop(arena_t *arena, history_t *history, const str_list_t *digests)
{
    size_t size = 0;
    LIST_EACH (entry, &history->entries) {
        /* Signed reasoning is bound to all that came before it. */
        if (size && entry->is_reply)
            history->replay_from = history->entries.count;
        size += drop_from(arena, &entry->text, &entry->images, digests);
        LIST_EACH (tool_call, &entry->calls)
            size += drop_from(arena, &tool_call->output, &tool_call->images, digests);
    }
    return size;
}

history_t images_left_out(arena_t *arena, const history_t *history, const str_list_t *digests)
{
    history_t copy = *history;
    if (!digests->count)
        return copy;
    memset(&copy.entries, 0, sizeof copy.entries);
    LIST_EACH (original, &history->entries) {
        history_entry_t *entry = LIST_PUSH(arena, &copy.entries);
        *entry = *original;
        memset(&entry->calls, 0, sizeof entry->calls);
        LIST_PUSH_ALL(arena, &entry->calls, &original->calls);
    }
    images_drop(arena, &copy, digests);
    return copy;
}

/* The base64 of a part of a request that is an image, in any API; otherwise NULL. */
static const char *data_of(json_object *part)
{
    const char *url = json_str(part, "image_url");
    if (!url)
        url = json_str(json_get(part, "image_url"), "url");
    const char *comma = url ? strchr(url, ',') : NULL;
    return comma ? comma + 1 : json_str(json_get(part, "source"), "data");
}

/* Steps that the request lacks are skipped: Anthropic's paths also name the type of each block. */
static const char *data_at(json_object *node, char *path)
{
    for (const char *step; node && !data_of(node) && (step = strsep(&path, ".[]"));) {
        int64_t index;
        if (number_parse(step, 0, INT32_MAX, &index))
            node = json_at(node, (size_t)index);
        else if (json_get(node, step))
            node = json_get(node, step);
    }
    return data_of(node);
}

const char *images_named(arena_t *arena, const rope_t *request, const char *error)
{
    static const char *const roots[] = {"messages.", "messages[", "input["};
    for (size_t i = 0; i < ARRAY_COUNT(roots); i++) {
        const char *path = strstr(error, roots[i]);
        if (!path)
            continue;
        json_object *body = json_parse_object(arena, rope_join(request, arena).data);
        const char *data = data_at(body, arena_copy(arena, path, strspn(path, PATH_BYTES)));
        if (data)
            return hash_text(arena, data);
    }
    return NULL;
}
