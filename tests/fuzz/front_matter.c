/* The front matter of skills, commands and kinds of subagent. */
#include "store/project/front_matter.h"
#include "proto/base/text.h"
#include "tests/fuzz/fuzz.h"

#include <json-c/linkhash.h>

static void run(arena_t *arena, bytes_t input)
{
    const char *text = text_repaired(arena, input.data, input.size);
    page_t page;
    err_t err;
    if (front_matter_parse(arena, text, &page, &err) != 0) {
        promise_text(err.text);
        return;
    }
    PROMISE(text_ends(text, page.body), "the body is not the end of the text");
    PROMISE(json_is(page.fields, json_type_object), "the fields are no object");
    json_object_object_foreach (page.fields, key, value) {
        PROMISE(value, "%s has no value", key);
        const char *line = front_matter_line(arena, &page, key);
        PROMISE(!line || (*line && !strchr(line, '\n')), "%s is not one line", key);
        promise_text(line ? line : "");
        str_list_t items = front_matter_list(arena, &page, key);
        LIST_EACH (item, &items)
            promise_text(*item);
    }
}

const target_t target_front_matter = {"front_matter", run, NULL};
