#include "tools/client/format.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/session/rule.h"

#include <inttypes.h>
#include <sys/param.h>
#include <time.h>

enum { MINUTE_S = 60, HOUR_S = 60 * MINUTE_S };

const char *format_number(arena_t *arena, maybe_t number)
{
    return number.known ? arena_printf(arena, "%" PRId64, number.value) : NULL;
}

const char *format_tokens(arena_t *arena, int64_t count)
{
    if (count < 1000)
        return format_number(arena, (maybe_t){count > 0, count});
    bool in_millions = count >= 999500;
    double number = (double)count / (in_millions ? 1e6 : 1e3);
    return arena_printf(arena, number < 100 ? "%.3g%c" : "%.0f%c", number, in_millions ? 'M' : 'k');
}

const char *format_cost(arena_t *arena, dollars_t cost)
{
    int places = cost.value > 0 && cost.value < 0.1 ? 4 : 2;
    return cost.known ? arena_printf(arena, "$%.*f", places, cost.value) : NULL;
}

const char *format_usage(arena_t *arena, const usage_t *usage, dollars_t cost)
{
    if (usage->input <= 0 || usage->output <= 0)
        return "no tokens counted";
    buf_t text = {0};
    buf_printf(&text, "%s tokens in", format_tokens(arena, usage->input));
    if (usage->cached > 0)
        buf_printf(&text, " (%s cached)", format_tokens(arena, usage->cached));
    buf_printf(&text, ", %s out", format_tokens(arena, usage->output));
    if (cost.known)
        buf_printf(&text, ", %s", format_cost(arena, cost));
    return buf_finish(&text, arena);
}

const char *format_count(arena_t *arena, size_t count, const char *noun)
{
    return arena_printf(arena, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}

const char *format_age(arena_t *arena, int64_t time_ms)
{
    static const struct {
        char letter;
        int64_t seconds;
    } units[] = {{'d', 86400}, {'h', 3600}, {'m', 60}, {'s', 1}};
    int64_t seconds = (clock_wall_ms() - time_ms) / SECOND_MS;
    for (size_t i = 0; i < ARRAY_COUNT(units); i++)
        if (seconds >= units[i].seconds)
            return arena_printf(arena, "%" PRId64 "%c ago", seconds / units[i].seconds,
                                units[i].letter);
    return "now";
}

const char *format_time(arena_t *arena, int64_t time_ms, const char *format)
{
    char text[64];
    struct tm local = {0};
    localtime_r(&(time_t){time_ms / SECOND_MS}, &local);
    return arena_copy(arena, text, strftime(text, sizeof text, format, &local));
}

str_list_t format_lines(arena_t *arena, const char *text)
{
    str_list_t lines = {0};
    while (*text) {
        size_t size = strcspn(text, "\n");
        *LIST_PUSH(arena, &lines) = arena_copy(arena, text, size);
        text += size + (text[size] != '\0');
    }
    return lines;
}

const char *format_trimmed(arena_t *arena, const char *text)
{
    text += strspn(text, FORMAT_SPACES);
    size_t size = strlen(text);
    while (size && strchr(FORMAT_SPACES, text[size - 1]))
        size--;
    return arena_copy(arena, text, size);
}

const char *format_command(arena_t *arena, json_object *input)
{
    const char *command = json_str(input, "command");
    const char *workdir = json_str(input, "workdir");
    if (!command)
        return NULL;
    if (workdir && *workdir && !text_equal(workdir, "."))
        command = ARENA_CONCAT(arena, rule_cd(arena, workdir), " && ", command);
    return json_flag(input, "unsandboxed") ? ARENA_CONCAT(arena, "[unsandboxed] ", command)
                                           : command;
}

const char *format_result(arena_t *arena, const tool_finished_event_t *finished)
{
    const char *status = enum_name(&kind_result, finished->status);
    if (finished->exit.known && finished->exit.value)
        return arena_printf(arena, "%s, exit %" PRId64, status, finished->exit.value);
    return status;
}

const char *format_interruption(const turn_interrupted_event_t *interrupted)
{
    return interrupted->resumes ? "Server restarted; continuing" : "Server restarted";
}

const char *format_task_end(arena_t *arena, const task_ended_event_t *ended)
{
    const char *code = format_number(arena, ended->exit);
    return code ? ARENA_CONCAT(arena, "exit ", code) : enum_name(&kind_task_status, ended->status);
}

str_list_t format_updates(arena_t *arena, const session_updated_event_t *updated)
{
    const char *const settings[][2] = {
        {"model", updated->model},
        {"effort", updated->effort ? enum_name(&kind_effort, updated->effort) : NULL},
        {"mode", updated->mode ? enum_name(&kind_session_mode, updated->mode) : NULL},
        {"sandbox", updated->sandbox ? enum_name(&kind_toggle, updated->sandbox) : NULL},
    };
    str_list_t sentences = {0};
    for (size_t i = 0; i < ARRAY_COUNT(settings); i++)
        if (settings[i][1])
            *LIST_PUSH(arena, &sentences) =
                ARENA_CONCAT(arena, "The ", settings[i][0], " is now ", settings[i][1]);
    return sentences;
}

const char *format_round(arena_t *arena, round_end_t end, int64_t round)
{
    const char *rounds = format_count(arena, (size_t)round, "round");
    switch (end) {
    case ROUND_PASSED:
        return round > 1 ? ARENA_CONCAT(arena, "The check passes, after ", rounds)
                         : "The check passes";
    case ROUND_AGAIN:
        return arena_printf(arena, "The check fails; round %" PRId64 " begins with its output",
                            round + 1);
    case ROUND_LAST:
        return ARENA_CONCAT(arena, "The check still fails after ", rounds, ", which is the limit");
    case ROUND_UNCHANGED:
        return ARENA_CONCAT(arena, "The check still fails after ", rounds,
                            ", and the last two changed no file");
    case ROUND_BUDGET:
        return "Out of budget before the check had passed";
    default:
        return "Interrupted before the check had passed";
    }
}

const char *format_plan_entry(arena_t *arena, json_object *entry)
{
    const char *status = json_str(entry, "status");
    const char *mark = text_equal(status, "in_progress") ? ">" : " ";
    return arena_printf(arena, "[%s] %s", text_equal(status, "completed") ? "x" : mark,
                        json_str(entry, "content"));
}

const char *format_duration(arena_t *arena, int64_t ms)
{
    int seconds = (int)(MAX(ms, 0) / SECOND_MS);
    if (seconds < MINUTE_S)
        return arena_printf(arena, "%ds", seconds);
    if (seconds < HOUR_S)
        return arena_printf(arena, "%dm %02ds", seconds / MINUTE_S, seconds % MINUTE_S);
    return arena_printf(arena, "%dh %02dm", seconds / HOUR_S, seconds % HOUR_S / MINUTE_S);
}

const char *format_time_taken(arena_t *arena, int64_t ms)
{
    if (ms < SECOND_MS)
        return arena_printf(arena, "%dms", (int)MAX(ms, 0));
    return ms < 10 * SECOND_MS ? arena_printf(arena, "%.1fs", (double)ms / SECOND_MS)
                               : format_duration(arena, ms);
}
