/* A model's Markdown, as the page gets it. */
#include "tools/web/transcript/markup.h"
#include "proto/base/text.h"
#include "tests/fuzz/fuzz.h"

#include <json-c/linkhash.h>

static bool is_among(const char *word, const char *words, arena_t *arena)
{
    return strstr(words, ARENA_CONCAT(arena, " ", word, " "));
}

static void promise_harmless(arena_t *arena, json_object *node)
{
    if (json_is(node, json_type_string))
        return;
    const char *tag = json_object_get_string(json_at(node, 0));
    PROMISE(is_among(tag,
                     " p h1 h2 h3 h4 h5 h6 blockquote ul ol li hr pre code table thead tbody tr th "
                     "td em strong del br a ",
                     arena),
            "the tag %s", tag);
    json_object_object_foreach (json_at(node, 1), key, value) {
        const char *text = json_object_get_string(value);
        PROMISE(is_among(key, " href start align data-lang ", arena), "the attribute %s", key);
        PROMISE(!text_equal(key, "href") || !strncasecmp(text, "http", strlen("http")) ||
                    !strncasecmp(text, "mailto:", strlen("mailto:")),
                "a link to %s", text);
    }
    for (size_t i = 2; i < json_count(node); i++)
        promise_harmless(arena, json_at(node, i));
}

static json_object *promise_nodes(arena_t *arena, buf_t *out)
{
    const char *line = ARENA_CONCAT(arena, "{\"nodes\":[", buf_finish(out, arena), "]}");
    json_object *nodes = json_get(promise_json_line(arena, line), "nodes");
    for (size_t i = 0; i < json_count(nodes); i++)
        promise_harmless(arena, json_at(nodes, i));
    return nodes;
}

static void run(arena_t *arena, bytes_t input)
{
    const char *text = text_repaired(arena, input.data, input.size);
    buf_t out = {0};
    size_t count = markup_put(&out, (bytes_t){text, strlen(text)});
    PROMISE(json_count(promise_nodes(arena, &out)) == count, "the count is wrong");

    prose_t prose = {0};
    size_t half = text_floor(text, strlen(text) / 2);
    buf_add(&prose.text, text, half);
    prose_put_change(&prose, &out);
    size_t given = json_count(promise_nodes(arena, &out));
    buf_puts(&prose.text, text + half);
    size_t from = prose_put_last(&prose, &out);
    PROMISE(from <= given && from + json_count(promise_nodes(arena, &out)) == count,
            "the pieces give other nodes");
    prose_free(&prose);
}

const target_t target_markup = {"markup", run, NULL};
