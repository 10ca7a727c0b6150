/* The glob and grep tools. Both run ripgrep, filter its output as it comes, and end it once the
 * result is full. */
#include "actors/capability/files/read_only.h"
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/base/wildcard.h"
#include "proto/os/file.h"
#include "proto/os/repository.h"
#include "proto/os/spawn.h"
#include "store/config/redact.h"

enum { SEARCH_TIMEOUT_S = 120, PATTERN_SIZE_MAX = 64 * KIB };

typedef struct {
    const job_t *job;
    const char *folder; /* where ripgrep runs: the place searched, or the one above a file */
    const wildcard_t *wildcard; /* NULL for grep */
    const policy_filter_t *filter;
    arena_t *scratch; /* for one match */
    buf_t out;
    bool full;
} search_t;

/* A line without its CR. Where ripgrep has cut it, what may be the start of a key goes too, since
 * only a whole key can be masked. */
static void put_line(search_t *self, bytes_t line)
{
    line.size -= line.data[line.size - 1] == '\r';
    const char *text = text_repaired(self->scratch, line.data, line.size);
    const char *bracket = strrchr(text, '[');
    if (!bracket || bracket == text || !text_starts(bracket - 1, " [... ")) {
        buf_puts(&self->out, text);
        return;
    }
    bytes_t kept = {text, (size_t)(bracket - 1 - text)};
    buf_add(&self->out, text, redact_safe_size(&self->job->secrets, kept));
    buf_puts(&self->out, bracket - 1);
}

/* `path` is relative to the folder. For grep, `line` is NUMBER:TEXT. */
static void take(search_t *self, const char *path, bytes_t line)
{
    arena_clear(self->scratch);
    if (self->wildcard && !wildcard_matches(self->scratch, self->wildcard, path))
        return;
    const policy_t *policy = &self->job->policy;
    const char *folder = text_equal(self->folder, "/") ? "" : self->folder;
    place_t found =
        policy_place(self->scratch, policy, arena_printf(self->scratch, "%s/%s", folder, path));
    if (!policy_shows(self->scratch, self->filter, found.real))
        return;

    size_t before = self->out.size;
    buf_puts(&self->out, text_replace(self->scratch, found.name, "\n", "\\n"));
    if (line.size) {
        buf_putc(&self->out, ':');
        put_line(self, line);
    }
    buf_putc(&self->out, '\n');
    if ((self->full = self->out.size > READ_ONLY_SIZE_MAX))
        buf_truncate(&self->out, before);
}

/* Skips ripgrep's notes on binary files, which come between matches on lines with no NUL. */
static const char *skip_notes(const char *path)
{
    for (const char *next; (next = strstr(path, "\n./"));)
        path = next + 1;
    return path;
}

/* Consumes whole matches from the output. Each is ./PATH and a NUL, and for grep the rest of a
 * line. */
static bool filter_output(void *context, buf_t *output)
{
    search_t *self = context;
    const char *start = buf_text(output);
    const char *end = start + output->size;
    const char *at = start;
    for (const char *nul; !self->full && (nul = memchr(at, '\0', (size_t)(end - at)));) {
        const char *last = self->wildcard ? nul : memchr(nul, '\n', (size_t)(end - nul));
        if (!last)
            break;
        const char *path = self->wildcard ? at : skip_notes(at);
        take(self, text_starts(path, "./") ? path + 2 : path,
             (bytes_t){nul + 1, self->wildcard ? 0 : (size_t)(last - nul - 1)});
        at = last + 1;
    }
    buf_consume(output, (size_t)(at - start));
    return !self->full && !self->job->cancelled;
}

static const char **arguments(const search_t *self, const char *const *own, const char *target)
{
    static const char *const common[] = {"--no-config", "--no-messages", "--hidden",
                                         "--null",      "--sort=path",   "--glob=!.git"};
    arena_t *arena = self->job->arena;
    const str_list_t *env = &self->job->secrets.env;
    str_list_t argv = {0};
    *LIST_PUSH(arena, &argv) = spawn_find(arena, env, "rg");
    for (size_t i = 0; i < ARRAY_COUNT(common); i++)
        *LIST_PUSH(arena, &argv) = common[i];
    /* Within a repository this would bring in the .gitignore files above it, which git does not. */
    if (!repository_find(arena, env->count ? env : NULL, self->folder))
        *LIST_PUSH(arena, &argv) = "--no-require-git";
    while (*own)
        *LIST_PUSH(arena, &argv) = *own++;
    *LIST_PUSH(arena, &argv) = arena_printf(arena, "./%s", target);
    return str_list_vector(&argv, arena);
}

static int search(search_t *self, const char *const *own, const char *target, read_only_t *call,
                  err_t *err)
{
    const job_t *job = self->job;
    const capture_t capture = {
        .argv = arguments(self, own, target),
        /* The user's own environment leads to their global ignore file. */
        .env = job->secrets.env.count ? str_list_vector(&job->secrets.env, job->arena) : NULL,
        .cwd = self->folder,
        .timeout_ms = SEARCH_TIMEOUT_S * SECOND_MS,
        .output_max = MIB,
        .go_on = filter_output,
        .context = self,
    };
    captured_t ran;
    self->filter = policy_filter(job->arena, &job->policy, job->name, &call->place);
    self->scratch = arena_new();
    int result = spawn_capture(job->arena, &capture, &ran, err);
    arena_destroy(&self->scratch);

    if (result != 0)
        err_wrap(err, "The search, which needs ripgrep, failed");
    else if (!ran.cut && ran.exit > 1 && !self->out.size && !text_is_blank(ran.errors))
        result = err_set(err, "The search failed: %s", ran.errors);
    else if (ran.cut)
        buf_puts(&self->out, "[There is more. Narrow the pattern or the path.]\n");
    else if (!self->out.size && *target && ran.output.size)
        buf_puts(&self->out, "It matches, but it is a binary file.");
    else if (!self->out.size)
        buf_puts(&self->out, "Nothing matches.");
    if (!ran.cut && ran.exit > 1)
        buf_puts(&self->out, "\n[Some files could not be searched.]\n");
    call->result.output = buf_finish(&self->out, job->arena);
    return result;
}

/* The pattern from the folder down. The folder is what was judged, so it may not lead elsewhere. */
static const char *relative_pattern(const job_t *job, const char *folder)
{
    const char *pattern = json_str(job->input, "pattern");
    if (*pattern != '/')
        return text_starts(pattern, "../") || text_starts(pattern, "~/") ? NULL : pattern;
    const char *below = file_below(folder, pattern);
    return below ? arena_printf(job->arena, "./%s", below) : NULL;
}

static int find_files(const job_t *job, read_only_t *call, err_t *err)
{
    const char *folder = file_real_folder(job->arena, call->place.real, err);
    if (!folder)
        return -1;
    const char *pattern = relative_pattern(job, folder);
    if (!pattern)
        return err_set(err, "The pattern leads out of %s. Give the folder to look in as `path`.",
                       folder);
    wildcard_t wildcard;
    if (wildcard_parse(job->arena, pattern, &wildcard, err) != 0)
        return -1;
    search_t self = {job, folder, &wildcard, .out = {0}};
    return search(&self, (const char *[]){"--files", NULL}, "", call, err);
}

static void run_glob(void *state, job_t *job)
{
    (void)state;
    read_only_run(job, find_files);
}

const tool_ops_t glob_tool = {.judge = read_only_judge, .run = run_glob};

static int find_lines(const job_t *job, read_only_t *call, err_t *err)
{
    const char *pattern = json_str(job->input, "pattern");
    if (strlen(pattern) > PATTERN_SIZE_MAX)
        return err_set(err, "The pattern is over the limit of %d KiB.", PATTERN_SIZE_MAX / KIB);
    search_t self = {job, .folder = file_real_folder(job->arena, call->place.real, err)};
    const char *target = "";
    if (!self.folder) {
        struct stat info;
        int fd = regular_open(&call->place, &info, err);
        if (fd < 0)
            return -1;
        close(fd);
        self.folder = file_parent(job->arena, call->place.real);
        target = strrchr(call->place.real, '/') + 1;
    }
    const char *own[] = {"--line-number",         "--with-filename", "--crlf", "--max-columns=1000",
                         "--max-columns-preview", "--regexp",        pattern,  NULL};
    return search(&self, own, target, call, err);
}

static void run_grep(void *state, job_t *job)
{
    (void)state;
    read_only_run(job, find_lines);
}

const tool_ops_t grep_tool = {.judge = read_only_judge, .run = run_grep};
