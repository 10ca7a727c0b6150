#include "actors/executor/model/written_call.h"

#include "proto/base/json.h"
#include "proto/base/text.h"
#include "proto/session/tools.h"

#include <string.h>

#define BLANKS " \t\r\n"

enum { CODE_INDENT = 4, FENCE_SIZE_MIN = 3 };

static const char *const openers[] = {
    "<tool_call>", /* Hermes, Qwen, GLM */
    "<tool_calls>",
    "<tool_use>",
    "<function=", /* Qwen's coders, Llama */
    "<function_call>",
    "<invoke name=", /* Claude, MiniMax */
    "<|python_tag|>",
    "<|tool_call|>",
    "<|tool_call_start|>",
    "<|tool_calls_section_begin|>", /* Kimi */
    "<｜tool▁calls▁begin｜>",       /* DeepSeek */
    "<｜DSML｜invoke name=",
    "<|channel|>commentary to=", /* gpt-oss */
    "[TOOL_CALLS]",              /* Mistral */
    "[TOOL_REQUEST]",            /* LM Studio */
};

/* An opener, perhaps a name, and then more markup or the arguments. */
static bool opens_call(const char *at)
{
    for (size_t i = 0; i < ARRAY_COUNT(openers); i++) {
        if (!text_starts(at, openers[i]))
            continue;
        at += strlen(openers[i]);
        at += strspn(at, BLANKS);
        at += strspn(at, TOOL_NAME_BYTES ".\"");
        at += strspn(at, BLANKS);
        return *at && strchr("{[(<>", *at) && !text_starts(at, "</");
    }
    return false;
}

static bool has_call_outside_code(const char *line, const char *end)
{
    bool is_code = false;
    for (const char *at = line; at < end; at++) {
        is_code ^= *at == '`' && at[1] != '`';
        if (!is_code && (*at == '<' || *at == '[') && opens_call(at))
            return true;
    }
    return false;
}

static bool ends_in_markup(const char *text)
{
    size_t size = strlen(text);
    while (size && strchr(BLANKS, text[size - 1]))
        size--;
    return size && strchr(">}]", text[size - 1]);
}

static bool is_json_call(bytes_t text)
{
    arena_t *arena = arena_new();
    json_object *call = NULL;
    json_parse(arena, text.data, text.size, &call, &(err_t){0});
    if (json_count(call))
        call = json_at(call, 0);
    if (json_is(json_get(call, "function"), json_type_object))
        call = json_get(call, "function");
    const char *name = json_str(call, json_get(call, "name") ? "name" : "tool");
    bool is_call =
        name && (tool_index(name) >= 0 || text_starts(name, TOOL_MCP_PREFIX)) &&
        !json_get(call, "description") && /* which a tool's definition has */
        (json_get(call, "arguments") || json_get(call, "parameters") || json_get(call, "input"));
    arena_destroy(&arena);
    return is_call;
}

/* The fence that opens or closes a code block here, or none. */
static bytes_t fence_at(const char *at)
{
    size_t size = strspn(at, *at == '~' ? "~" : "`");
    return (bytes_t){at, size >= FENCE_SIZE_MIN ? size : 0};
}

/* Whether the text is one code block that holds a call in JSON, as Qwen's older coders write it. */
static bool is_lone_block_with_call(const char *text)
{
    bytes_t fence = fence_at(text + strspn(text, BLANKS));
    const char *body = fence.size ? strchr(fence.data, '\n') : NULL;
    const char *end = body ? strrchr(body, '}') : NULL;
    if (!end)
        return false;
    end += 1 + strspn(end + 1, "]" BLANKS);
    bytes_t closing = fence_at(end);
    return closing.size && text_is_blank(end + closing.size) &&
           is_json_call((bytes_t){body, (size_t)(end - body)});
}

bool written_call_is_in(const char *text)
{
    if (is_lone_block_with_call(text))
        return true;
    bool may_end_in_call = ends_in_markup(text);
    const char *json = NULL;
    bytes_t open = {0};
    for (const char *line = text, *end; *line; line = end + (*end == '\n')) {
        end = strchrnul(line, '\n');
        const char *start = line + strspn(line, " ");
        bytes_t fence = fence_at(start);
        if (open.size) {
            if (fence.size >= open.size && *fence.data == *open.data)
                open.size = 0;
        } else if (fence.size) {
            open = fence;
        } else if (start - line < CODE_INDENT && *start != '\t' && *start != '>') {
            if (opens_call(start) || (may_end_in_call && has_call_outside_code(start, end)))
                return true;
            if (*line == '{' || *line == '[')
                json = line;
        }
    }
    return json && may_end_in_call && is_json_call((bytes_t){json, strlen(json)});
}
