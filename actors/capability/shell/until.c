#include "actors/capability/shell/until.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/spawn.h"
#include "proto/policy/programs.h"
#include "store/config/redact.h"

#include <sys/param.h>

enum { PIECE_SIZE = MIB, SEARCH_TIMEOUT_MS = 10 * SECOND_MS, ERROR_SIZE_MAX = 500 };

static void search_piece(until_t *self, const job_t *job, bytes_t piece)
{
    arena_t *arena = arena_new();
    const char *argv[] = {programs_find(arena, &job->policy, "rg"),
                          "--no-config",
                          "--text",
                          "--encoding=none",
                          "--multiline",
                          "--max-count=1",
                          "--regexp",
                          self->pattern,
                          "-",
                          NULL};
    capture_t capture = {argv, .input = piece, .timeout_ms = SEARCH_TIMEOUT_MS,
                         .output_max = 2 * piece.size + KIB};
    captured_t result;
    err_t err;
    if (spawn_capture(arena, &capture, &result, &err) != 0)
        self->error = mem_strdup(arena_printf(arena, "`until` could not be tried: %s", err.text));
    else if (result.exit == 0)
        self->line = mem_strdup(redact_bytes(arena, &job->secrets, result.output));
    else if (result.exit != 1)
        self->error = mem_strdup(
            arena_printf(arena, "`until` must be a regular expression in ripgrep's syntax: %s",
                         text_line(arena, result.errors, ERROR_SIZE_MAX)));
    arena_destroy(&arena);
}

void until_search(until_t *self, const job_t *job)
{
    printed_t rest = self->printed;
    /* With nothing new, only the pattern is checked. */
    if (rest.from == rest.to)
        rest.line = rest.to;
    plain_t plain = {0};
    buf_t *text = &plain.text;
    for (bool has_more = true; has_more && !self->line && !self->error && !job->cancelled;) {
        has_more = printed_read(&rest, &plain, PIECE_SIZE);
        search_piece(self, job, (bytes_t){buf_text(text), text->size});
        /* A piece ends inside a line only if that is very long. Its end then starts the next. */
        const char *newline = memrchr(buf_text(text), '\n', text->size);
        size_t unfinished = text->size - (newline ? (size_t)(newline + 1 - text->data) : 0);
        buf_consume(text, text->size - MIN(unfinished, PLAIN_ROW_SIZE));
    }
    plain_end(&plain);
    buf_free(text);
}
