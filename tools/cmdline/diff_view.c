#include "tools/cmdline/diff_view.h"

#include "proto/base/text.h"
#include "proto/os/spawn.h"
#include "tools/client/format.h"
#include "tools/cmdline/output.h"

#include <stdlib.h>
#include <sys/wait.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

/* " name | 3 ++-" */
static void add_stat_line(arena_t *arena, const char *line)
{
    size_t minuses = strlen(line);
    while (minuses && line[minuses - 1] == '-')
        minuses--;
    size_t pluses = minuses;
    while (pluses && line[pluses - 1] == '+')
        pluses--;
    out_styled(STYLE_PLAIN, arena_copy(arena, line, pluses));
    if (minuses > pluses)
        out_styled(STYLE_GOOD, arena_copy(arena, line + pluses, minuses - pluses));
    if (line[minuses])
        out_styled(STYLE_BAD, line + minuses);
}

static void add_lines(arena_t *arena, const char *diff)
{
    bool is_patch = text_starts(diff, "diff ");
    bool in_header = false;
    str_list_t lines = format_lines(arena, text_repaired(arena, diff, strlen(diff)));
    LIST_EACH (line, &lines) {
        in_header = text_starts(*line, "diff ") || (in_header && **line != '@');
        if (!is_patch)
            add_stat_line(arena, *line);
        else if (in_header)
            out_styled(STYLE_BOLD, *line);
        else
            out_styled(**line == ' ' ? STYLE_PLAIN : style_of_diff(*line), *line);
        buf_putc(out_buffer(), '\n');
    }
}

/* A command for the shell, or NULL. */
static const char *choose_pager(arena_t *arena)
{
    const char *pager = getenv("PAGER");
    if (pager)
        return text_is_blank(pager) ? NULL : pager;
    const char *less = spawn_find(arena, &(str_list_t){0}, "less");
    if (*less != '/' || text_equal(getenv("TERM"), "dumb"))
        return NULL;
    return ARENA_CONCAT(arena, "'", text_replace(arena, less, "'", "'\\''"), "'");
}

/* False if the pager could not be run. It has the terminal meanwhile, and Ctrl-C is its own. */
static bool page(const char *pager, const buf_t *text)
{
    setenv("LESS", "FRX", false);     /* as git does: keep colours, and leave at once if all fits */
    FILE *input = popen(pager, "we"); /* NOLINT(cert-env33-c): the user's own command */
    if (!input)
        return false;
    const struct sigaction ignore = {.sa_handler = SIG_IGN};
    struct sigaction on_interrupt;
    struct sigaction on_pipe;
    sigaction(SIGINT, &ignore, &on_interrupt);
    sigaction(SIGPIPE, &ignore, &on_pipe);
    fwrite(text->data, 1, text->size, input);
    fflush(input);
    int status = pclose(input);
    sigaction(SIGINT, &on_interrupt, NULL);
    sigaction(SIGPIPE, &on_pipe, NULL);
    return WEXITSTATUS(status) != EXIT_CANNOT_RUN && WEXITSTATUS(status) != EXIT_NOT_FOUND;
}

void diff_view_show(const char *diff)
{
    arena_t *arena = arena_new();
    add_lines(arena, diff);
    const char *pager = choose_pager(arena);
    if (pager && page(pager, out_buffer()))
        buf_free(out_buffer());
    arena_destroy(&arena);
}
