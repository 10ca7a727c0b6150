#include "tools/web/transcript/calls.h"

#include "proto/base/text.h"
#include "proto/os/plain.h"
#include "tools/client/format.h"

#include <json-c/linkhash.h>

enum { TEXT_SIZE_MAX = 4 * KIB, DIFF_SIZE_MAX = 16 * KIB };

/* A command as it is, and other arguments one to a line. NULL if the subject says it all. */
static const char *input_of(arena_t *arena, const open_call_t *call)
{
    const char *command = format_command(arena, call->input);
    if (command || !call->input)
        return text_equal(command, call->subject) ? NULL : command;
    buf_t lines = {0};
    json_object_object_foreach (call->input, key, value) {
        const char *text = json_str(call->input, key);
        if (!text_equal(text, call->subject))
            buf_printf(&lines, "%s%s:%s%s", lines.size ? "\n" : "", key,
                       text && strchr(text, '\n') ? "\n" : " ",
                       text ? text : json_text(arena, value));
    }
    return buf_finish(&lines, arena);
}

const char *call_plain_output(arena_t *arena, const char *printed)
{
    if (!printed || !strpbrk(printed, "\033\r\b"))
        return printed;
    bytes_t plain = plain_text(arena, (bytes_t){printed, strlen(printed)});
    return text_repaired(arena, plain.data, plain.size);
}

/* Clips a diff at the end of a line, so that it still reads as a diff. */
static const char *clip_diff(arena_t *arena, const char *diff)
{
    if (!diff || strlen(diff) <= DIFF_SIZE_MAX)
        return diff;
    const char *end = memrchr(diff, '\n', DIFF_SIZE_MAX);
    return arena_copy(arena, diff, end ? (size_t)(end + 1 - diff) : 0);
}

static const char *clip_text(arena_t *arena, const char *text)
{
    return text && strlen(text) > TEXT_SIZE_MAX ? text_excerpt(arena, text, TEXT_SIZE_MAX, "here")
                                                : text;
}

/* Gives whether what is shown is less than the whole. */
static bool put_text(buf_t *out, const char *key, const char *whole, const char *shown)
{
    if (!text_is_blank(shown)) {
        json_put_key(out, key);
        json_put_str(out, shown);
    }
    return shown != whole;
}

bool call_put_texts(buf_t *out, arena_t *arena, const open_call_t *call, const event_t *finished,
                    bool is_whole)
{
    const char *diff = finished ? finished->tool_finished.diff : NULL;
    const char *input = diff ? NULL : input_of(arena, call);
    const char *output =
        call_plain_output(arena, finished ? finished->tool_finished.output : call->printed);
    bool is_clipped = put_text(out, "input", input, is_whole ? input : clip_text(arena, input));
    is_clipped |=
        put_text(out, "output", output, is_whole || !finished ? output : clip_text(arena, output));
    is_clipped |= put_text(out, "diff", diff, is_whole ? diff : clip_diff(arena, diff));
    return is_clipped;
}

void call_put_state(buf_t *out, arena_t *arena, const open_call_t *call, const event_t *finished)
{
    const char *status = finished          ? enum_name(&kind_result, finished->tool_finished.status)
                         : call->is_asking ? "asking"
                         : call->started_ms ? "running"
                                            : "waiting";
    json_format(out, ",'name':%s,'subject':%s,'status':%s", call->name, call->subject, status);
    if (!finished)
        return;
    str_list_t parts = {0};
    if (finished->tool_finished.status != RESULT_OK)
        *LIST_PUSH(arena, &parts) = format_result(arena, &finished->tool_finished);
    if (call->started_ms)
        *LIST_PUSH(arena, &parts) = format_time_taken(arena, finished->time - call->started_ms);
    json_format(out, ",'result':%s", str_list_join(&parts, " · ", arena));
}
