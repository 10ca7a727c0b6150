/* The glob and grep tools. Both run ripgrep and filter its output as it comes. Once the result is
 * full, they go on for a while to count what is left out. */
#include "actors/capability/files/read_only.h"
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/base/utf16.h"
#include "proto/base/wildcard.h"
#include "proto/os/file.h"
#include "proto/os/nofollow.h"
#include "proto/os/repository.h"
#include "proto/os/spawn.h"
#include "proto/policy/programs.h"
#include "proto/policy/tmp.h"
#include "proto/session/fence.h"
#include "store/config/redact.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>

enum {
    SEARCH_TIMEOUT_S = 120,
    COUNTING_TIMEOUT_S = 5,
    ATTEMPT_COUNT_MAX = 3, /* while files are being replaced */
    PATTERN_SIZE_MAX = 64 * KIB,
    LINE_COUNT_MAX = 200, /* of a result, after which no further match is shown */
    CONTEXT_LINE_COUNT_MAX = 1000,
    EXCERPT_SIZE_MAX = 500, /* of one line */
    LEAD_SIZE = 16 * KIB,   /* is kept before a match, so that no key there is cut unnoticed */
    NUMBERS_SIZE_MAX = 48,  /* of LINE:COLUMN: */
};

/* The line that ripgrep is giving, which may be of any length. */
typedef struct {
    bool is_open;
    bool is_match; /* or else context */
    int64_t number;
    size_t match_at;
    size_t size;
    size_t kept_at;
    buf_t kept; /* the part around the match */
} line_t;

typedef struct {
    const job_t *job;
    const char *folder;  /* where ripgrep runs: the place searched, or the one above a file */
    const char *target;  /* that file's name, or "" */
    utf16_t utf16;       /* that file's, which ripgrep can tell only by a byte order mark */
    bool gives_lines;    /* or else only paths */
    wildcard_t wildcard; /* of the files that count; empty for all */
    bool is_negated;
    int64_t before; /* lines of context */
    int64_t after;
    int64_t limit; /* of matches, or 0 */
    const policy_filter_t *filter;
    int folder_fd;
    struct timespec began;

    /* The file that ripgrep is at. */
    arena_t *scratch;
    const char *path;
    const char *name;  /* as it is shown; NULL if it is left out */
    int64_t last_line; /* that was shown of it, or 0 */
    int64_t last_match;
    line_t line;

    int64_t file_count;
    int64_t match_count;
    int64_t unselected_count; /* of files that only the wildcard left out */
    int64_t unsettled_count;  /* of files that were replaced during the search */
    int64_t shown_count;      /* of matches, or of paths */
    int64_t line_count;
    buf_t out;
    bool full;
    int64_t counting_deadline_ms;
} search_t;

/* The result. */

/* Keeps what has been added since `size`, if there is room for it. */
static bool keep(search_t *self, size_t size)
{
    if ((self->full = self->out.size > read_only_room(self->job)))
        buf_truncate(&self->out, size);
    return !self->full;
}

static bool has_enough(const search_t *self)
{
    if (self->limit)
        return self->shown_count >= self->limit;
    return self->shown_count && self->line_count >= LINE_COUNT_MAX;
}

static void put_path(search_t *self)
{
    size_t size = self->out.size;
    if ((self->full |= has_enough(self)))
        return;
    buf_printf(&self->out, "%s\n", self->name);
    self->shown_count += keep(self, size);
}

/* A line without its CR, or of a long one the part around its first match. No cut is in a key,
 * since only a whole one can be masked. */
static void put_excerpt(search_t *self)
{
    const line_t *line = &self->line;
    const secrets_t *secrets = &self->job->secrets;
    const char *text = buf_text(&line->kept);
    size_t size = line->kept.size;
    bool has_end = line->kept_at + size == line->size;
    size -= has_end && size && text[size - 1] == '\r';

    size_t width = MIN(EXCERPT_SIZE_MAX, read_only_room(self->job) / 4);
    size_t match = MIN(line->match_at - line->kept_at, size);
    size_t start = size > width && match > width / 4 ? MIN(match - width / 4, size - width) : 0;
    size_t end = MIN(start + width, size);
    start = redact_safe_size(secrets, (bytes_t){text, text_floor(text, start)});
    if (end < size)
        end = MAX(start, redact_safe_size(secrets, (bytes_t){text, text_floor(text, end)}));

    arena_t *arena = arena_new();
    buf_printf(&self->out, "%s%s%s", start ? "…" : "",
               redact_bytes(arena, secrets, (bytes_t){text + start, end - start}),
               end < size ? "…" : "");
    arena_destroy(&arena);
    if (start || end < size)
        buf_printf(&self->out, " [part of a line of %zu bytes]", line->size);
}

static void put_line(search_t *self)
{
    const line_t *line = &self->line;
    self->match_count += line->is_match;
    if (self->full && self->match_count == 1 && line->is_match) {
        /* The first match matters more than the context that has filled the result. */
        buf_truncate(&self->out, 0);
        self->line_count = 0;
        self->full = false;
    }
    bool trails =
        !line->is_match && self->last_match && line->number - self->last_match <= self->after;
    if ((self->full |= !trails && has_enough(self)))
        return;

    size_t size = self->out.size;
    bool follows = self->last_line && line->number == self->last_line + 1;
    if (size && !follows && (self->before || self->after))
        buf_puts(&self->out, "--\n");
    char mark = line->is_match ? ':' : '-';
    buf_printf(&self->out, "%s%c%" PRId64 "%c", self->name, mark, line->number, mark);
    put_excerpt(self);
    buf_putc(&self->out, '\n');
    if (!keep(self, size))
        return;
    self->line_count++;
    self->last_line = line->number;
    self->shown_count += line->is_match;
    self->last_match = line->is_match ? line->number : self->last_match;
}

static const char *counted(arena_t *arena, int64_t count, const char *one, const char *many)
{
    return arena_printf(arena, "%" PRId64 " %s", count, count == 1 ? one : many);
}

static void put_totals(search_t *self, bool are_whole)
{
    arena_t *arena = self->job->arena;
    const char *least = are_whole ? "" : "at least ";
    const char *files = counted(arena, self->file_count, "file", "files");
    if (!has_enough(self))
        read_only_explain_cut(self->job, &self->out);
    if (!self->gives_lines)
        buf_printf(&self->out, "[Shown: %" PRId64 " of %s%s. Narrow the pattern or the path.]\n",
                   self->shown_count, least, files);
    else if (are_whole && self->shown_count == self->match_count)
        buf_puts(&self->out, "[There is no room for more context. Use read.]\n");
    else
        buf_printf(&self->out,
                   "[Shown: %" PRId64 " of %s%s in %s. Narrow the pattern, `path` or `glob`, or "
                   "set `files_only`.]\n",
                   self->shown_count, least, counted(arena, self->match_count, "match", "matches"),
                   files);
}

static void put_no_match(search_t *self)
{
    buf_puts(&self->out, "Nothing matches.");
    if (self->unselected_count && json_str(self->job->input, "glob"))
        buf_printf(&self->out, " `glob` left out %s with a match.",
                   counted(self->job->arena, self->unselected_count, "file", "files"));
    else if (!*self->target)
        buf_puts(&self->out, " Ignored files were left out; to look in an ignored folder, give it "
                             "as `path`.");
}

/* Ripgrep's output. Each item is ./PATH and a NUL; and with lines, NUMBER:COLUMN:TEXT for a match
 * or NUMBER-TEXT for context, and a newline. */

/* Ripgrep follows no link that it sees, but a command may swap one in as the file is opened. */
static bool is_settled(const search_t *self, const char *path)
{
    struct stat info;
    return fstatat(self->folder_fd, path, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISREG(info.st_mode) && nofollow_is_settled(self->folder_fd, path, self->began);
}

/* `path` is relative to the folder. The wildcard may start there, or at the working folder. */
static void enter_file(search_t *self, const char *path)
{
    arena_clear(self->scratch);
    self->path = arena_strdup(self->scratch, path);
    self->name = NULL;
    self->last_line = self->last_match = 0;

    const policy_t *policy = &self->job->policy;
    const char *folder = text_equal(self->folder, "/") ? "" : self->folder;
    place_t found =
        policy_place(self->scratch, policy, arena_printf(self->scratch, "%s/%s", folder, path));
    bool is_grep = text_equal(self->job->name, "grep");
    bool is_selected =
        !self->wildcard.count ||
        self->is_negated !=
            (wildcard_matches(self->scratch, &self->wildcard, path) ||
             (is_grep && wildcard_matches(self->scratch, &self->wildcard, found.name)));
    if ((!is_selected && !is_grep) || !policy_shows(self->scratch, self->filter, found.real))
        return;
    if (policy->sandboxed && !is_settled(self, path)) {
        self->unsettled_count++;
        return;
    }
    self->unselected_count += !is_selected;
    self->file_count += is_selected;
    if (is_selected)
        self->name = text_replace(self->scratch, found.name, "\n", "\\n");
}

/* Skips ripgrep's separators and its notes on binary files, which are lines with no NUL. */
static const char *skip_notes(const char *path)
{
    for (const char *next; (next = strstr(path, "\n./"));)
        path = next + 1;
    return path;
}

/* Takes an item up to its text, and gives what follows; or NULL if that much has not come. */
static const char *take_start(search_t *self, const char *at, const char *end)
{
    const char *nul = memchr(at, '\0', (size_t)(end - at));
    if (!nul || (self->gives_lines && end - nul < NUMBERS_SIZE_MAX &&
                 !memchr(nul, '\n', (size_t)(end - nul))))
        return NULL;
    const char *path = self->gives_lines ? skip_notes(at) : at;
    path += text_starts(path, "./") ? 2 : 0;
    if (!text_equal(path, self->path))
        enter_file(self, path);
    if (!self->gives_lines) {
        if (self->name)
            put_path(self);
        return nul + 1;
    }

    char *mark = NULL;
    line_t *line = &self->line;
    *line = (line_t){true, .number = strtoll(nul + 1, &mark, 10), .kept = line->kept};
    if ((line->is_match = *mark == ':'))
        line->match_at = (size_t)strtoll(mark + 1, &mark, 10) - 1;
    line->kept_at = line->match_at - MIN(line->match_at, LEAD_SIZE);
    buf_truncate(&line->kept, 0);
    return mark + (mark < end);
}

/* Takes as much of a line's text as has come, and gives what follows. */
static const char *take_text(search_t *self, const char *at, const char *end)
{
    line_t *line = &self->line;
    const char *newline = memchr(at, '\n', (size_t)(end - at));
    size_t size = (size_t)((newline ? newline : end) - at);
    size_t skipped = MIN(size, line->kept_at - MIN(line->kept_at, line->size));
    buf_add(&line->kept, at + skipped,
            MIN(size - skipped, LEAD_SIZE + EXCERPT_SIZE_MAX - line->kept.size));
    line->size += size;
    if (!newline)
        return end;
    line->is_open = false;
    if (self->name)
        put_line(self);
    return newline + 1;
}

static bool take_output(void *context, buf_t *output)
{
    search_t *self = context;
    const char *start = buf_text(output);
    const char *end = start + output->size;
    const char *at = start;
    for (const char *next;
         at < end && (next = (self->line.is_open ? take_text : take_start)(self, at, end));)
        at = next;
    buf_consume(output, (size_t)(at - start));
    if (!self->full)
        self->counting_deadline_ms = clock_steady_ms() + COUNTING_TIMEOUT_S * SECOND_MS;
    return !self->job->cancelled && clock_steady_ms() < self->counting_deadline_ms;
}

/* Running ripgrep. */

static const char **arguments(const search_t *self, const str_list_t *own)
{
    static const char *const common[] = {"--no-config", "--no-messages", "--hidden",
                                         "--null",      "--sort=path",   "--glob=!.git"};
    arena_t *arena = self->job->arena;
    str_list_t argv = {0};
    *LIST_PUSH(arena, &argv) = programs_find(arena, &self->job->policy, "rg");
    for (size_t i = 0; i < ARRAY_COUNT(common); i++)
        *LIST_PUSH(arena, &argv) = common[i];
    /* Within a repository this would bring in the .gitignore files above it, which git does not. */
    str_list_t untrusted = programs_untrusted(arena, &self->job->policy);
    str_list_t env = spawn_env_outside(arena, &self->job->secrets.env, &untrusted);
    if (!repository_find(arena, env.count ? &env : NULL, self->folder))
        *LIST_PUSH(arena, &argv) = "--no-require-git";
    LIST_PUSH_ALL(arena, &argv, own);
    *LIST_PUSH(arena, &argv) = arena_printf(arena, "./%s", self->target);
    return str_list_vector(&argv, arena);
}

/* Ripgrep's complaint, without its advice on flags that the tool does not have. */
static int fail(const char *errors, err_t *err)
{
    if (strstr(errors, "--multiline"))
        return err_set(err, "A pattern matches within one line, so it cannot have a newline. "
                            "Search for one of the lines, and set `context`.");
    const char *advice = strstr(errors, "\nConsider enabling");
    size_t size = advice ? (size_t)(advice - errors) : strlen(errors);
    return err_set(err, "The search failed: %.*s%s", (int)size, errors,
                   strstr(errors, "regex parse error") ? "For plain text, set `literal`." : "");
}

static int attempt(search_t *self, const str_list_t *own, read_only_t *call, err_t *err)
{
    const job_t *job = self->job;
    const capture_t capture = {
        .argv = arguments(self, own),
        /* The user's own environment leads to their global ignore file. */
        .env = programs_env(job->arena, &job->policy),
        .cwd = "/proc/self/fd/3",
        .inherited = self->folder_fd,
        .timeout_ms = SEARCH_TIMEOUT_S * SECOND_MS,
        .output_max = MIB,
        .go_on = take_output,
        .context = self,
    };
    captured_t ran;
    self->scratch = arena_new();
    self->counting_deadline_ms = clock_steady_ms() + COUNTING_TIMEOUT_S * SECOND_MS;
    int result = spawn_capture(job->arena, &capture, &ran, err);
    arena_destroy(&self->scratch);
    buf_free(&self->line.kept);

    if (result != 0)
        err_wrap(err, "The search, which needs ripgrep, failed");
    else if (self->full || ran.cut)
        put_totals(self, !ran.cut);
    else if (ran.exit > 1 && !self->out.size && !text_is_blank(ran.errors))
        result = fail(ran.errors, err);
    else if (!self->out.size && *self->target && ran.output.size)
        buf_puts(&self->out, "It matches, but it is a binary file.");
    else if (!self->out.size)
        put_no_match(self);
    if (!ran.cut && ran.exit > 1)
        buf_puts(&self->out, "\n[Some files could not be searched.]\n");
    if (self->unsettled_count)
        buf_printf(&self->out, "\n[Left out, since they keep being replaced: %s.]\n",
                   counted(job->arena, self->unsettled_count, "file", "files"));
    call->result.output = buf_finish(&self->out, job->arena);
    return result;
}

static int search(search_t *self, const str_list_t *own, read_only_t *call, err_t *err)
{
    const job_t *job = self->job;
    if ((self->folder_fd = nofollow_open(self->folder, O_PATH | O_DIRECTORY)) < 0)
        return err_errno(err, "Cannot search %s", call->place.name);
    self->filter = policy_filter(job->arena, &job->policy, job->name, &call->place);
    int result = 0;
    for (int count = 0; count < ATTEMPT_COUNT_MAX; count++) {
        search_t fresh = *self;
        fresh.began = nofollow_now(count > 0);
        result = attempt(&fresh, own, call, err);
        if (result != 0 || !fresh.unsettled_count || job->cancelled)
            break;
    }
    close(self->folder_fd);
    return result;
}

static bool is_folder(const place_t *place)
{
    struct stat info;
    return stat(place->real, &info) == 0 && S_ISDIR(info.st_mode);
}

/* Reads a glob from the folder down. The folder is what was judged, so it may not lead elsewhere.
 */
static int select_files(search_t *self, const char *glob, err_t *err)
{
    arena_t *arena = self->job->arena;
    const char *folder = tmp_seen(arena, &self->job->policy, self->folder);
    const char *below = *glob == '/' ? file_below(folder, glob) : NULL;
    if (!below && (*glob == '/' || text_starts(glob, "../") || text_starts(glob, "~/")))
        return err_set(err, "The glob leads out of %s. Give the folder to look in as `path`.",
                       folder);
    return wildcard_parse(arena, below ? ARENA_CONCAT(arena, "./", below) : glob, &self->wildcard,
                          err);
}

static int find_files(const job_t *job, read_only_t *call, err_t *err)
{
    search_t self = {job, call->place.real, .target = ""};
    if (select_files(&self, json_str(job->input, "pattern"), err) != 0)
        return -1;
    return search(&self, &(str_list_t)LIST_ONE(&(str_t){"--files"}), call, err);
}

static void run_glob(void *state, job_t *job)
{
    (void)state;
    read_only_run(job, find_files);
}

const tool_ops_t glob_tool = {.judge = read_only_judge, .run = run_glob};

static int64_t context_of(const job_t *job, const char *side)
{
    int64_t count = json_int(job->input, side, json_int(job->input, "context", 0));
    return MIN(MAX(count, 0), CONTEXT_LINE_COUNT_MAX);
}

static str_list_t grep_options(const search_t *self)
{
    arena_t *arena = self->job->arena;
    json_object *input = self->job->input;
    str_list_t options = {0};
    *LIST_PUSH(arena, &options) = "--crlf";
    if (self->utf16)
        *LIST_PUSH(arena, &options) =
            self->utf16 == UTF16_BIG_ENDIAN ? "--encoding=utf-16be" : "--encoding=utf-16le";
    if (json_flag(input, "ignore_case"))
        *LIST_PUSH(arena, &options) = "--ignore-case";
    if (json_flag(input, "literal"))
        *LIST_PUSH(arena, &options) = "--fixed-strings";
    if (self->gives_lines) {
        *LIST_PUSH(arena, &options) = "--with-filename";
        *LIST_PUSH(arena, &options) = "--line-number";
        *LIST_PUSH(arena, &options) = "--column";
        *LIST_PUSH(arena, &options) =
            arena_printf(arena, "--before-context=%" PRId64, self->before);
        *LIST_PUSH(arena, &options) = arena_printf(arena, "--after-context=%" PRId64, self->after);
    } else {
        *LIST_PUSH(arena, &options) = "--files-with-matches";
    }
    *LIST_PUSH(arena, &options) = "--regexp";
    *LIST_PUSH(arena, &options) = fence_meant(arena, json_str(input, "pattern"));
    return options;
}

static int find_lines(const job_t *job, read_only_t *call, err_t *err)
{
    if (strlen(json_str(job->input, "pattern")) > PATTERN_SIZE_MAX)
        return err_set(err, "The pattern is over the limit of %d KiB.", PATTERN_SIZE_MAX / KIB);
    search_t self = {
        .job = job,
        .folder = call->place.real,
        .target = "",
        .gives_lines = !json_flag(job->input, "files_only"),
        .before = context_of(job, "before"),
        .after = context_of(job, "after"),
        .limit = MAX(json_int(job->input, "limit", 0), 0),
    };
    if (!is_folder(&call->place)) {
        struct stat info;
        int fd = regular_open(&call->place, &info, err);
        if (fd < 0)
            return -1;
        char start[8 * KIB];
        ssize_t size = read(fd, start, sizeof start);
        close(fd);
        self.utf16 = utf16_detect((bytes_t){start, (size_t)MAX(size, 0)});
        self.folder = file_parent(job->arena, call->place.real);
        self.target = strrchr(call->place.real, '/') + 1;
    }
    const char *glob = json_str(job->input, "glob");
    self.is_negated = glob && *glob == '!';
    if (glob && *glob && select_files(&self, glob + self.is_negated, err) != 0)
        return -1;
    str_list_t options = grep_options(&self);
    return search(&self, &options, call, err);
}

static void run_grep(void *state, job_t *job)
{
    (void)state;
    read_only_run(job, find_lines);
}

const tool_ops_t grep_tool = {.judge = read_only_judge, .run = run_grep};
