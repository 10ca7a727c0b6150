/* Which files of a checkout a command line runs. It is read at every prompt, so it does without the
 * shell parser, which is a process and may be missing. A file counts if it is the program, or what
 * an interpreter is given to run; one that is only written, read or checked does not. */
#include "store/project/trust.h"

#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/policy/resolve.h"
#include "proto/policy/syntax/word.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

enum { NESTING_MAX = 8, SCRIPT_SIZE_MAX = 16 * MIB };

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

static const char interpreters[] =
    ". source sh bash dash zsh ksh fish pwsh python pypy node nodejs "
    "tsx ts-node zx ruby perl php lua luajit Rscript tclsh osascript";
/* Words that a program or a script follows. */
static const char launchers[] =
    "! { if then elif else do while until time exec command env nohup nice setsid sudo doas stdbuf "
    "timeout flock xargs run uv uvx poetry pipenv pipx pdm hatch npx pnpx pnpm yarn bunx bun deno "
    "bundle go java swift dotnet elixir";
static const char reads_after_f[] = "awk gawk mawk sed jq make";
static const char options_with_code[] = "-r --require --import --loader --preload --rcfile";
static const char options_with_value[] =
    "-X -W -o --with --python --project --package --config --env-file --extra --group";
static const char extensions[] = ".sh .bash .zsh .py .js .mjs .cjs .ts .mts .rb .pl .php .lua .go";

typedef struct {
    arena_t *arena;
    const policy_t *policy;
    const char *project; /* the folder that CLAUDE_PROJECT_DIR is taken for */
    const char *cwd;
    str_list_t variables; /* NAME=VALUE, the latest last */
    int depth;
    str_list_t paths;
} scan_t;

static void scan_line(scan_t *self, const char *line);

static const char *located(const scan_t *self, const char *word)
{
    return resolve_logical(self->arena, self->cwd,
                           resolve_tilde(self->arena, self->policy->home, word), &(err_t){0});
}

/* Adds the file if it is in the checkout, by the name that was written or else by its real one. */
static void add(scan_t *self, const char *word, bool must_exist)
{
    const char *path = located(self, word);
    struct stat status;
    if (!path || (stat(path, &status) == 0 ? S_ISDIR(status.st_mode) : must_exist))
        return;
    const char *name = file_below(self->policy->top, path);
    if (!name && (path = resolve_real(self->arena, "/", path, &(err_t){0})))
        name = file_below(self->policy->top, path);
    if (name)
        str_list_add(&self->paths, name, self->arena);
}

static bool has_script_extension(const char *word)
{
    const char *dot = strrchr(word, '.');
    return dot && word_is_among(extensions, dot);
}

static bool is_interpreter(arena_t *arena, const char *program)
{
    size_t size = strlen(program);
    while (size > 1 && strchr("0123456789.", program[size - 1]))
        size--;
    return word_is_among(interpreters, arena_copy(arena, program, size));
}

static bool is_assignment(const char *word)
{
    size_t size = strspn(word, NAME_CHARACTERS);
    return size && word[size] == '=';
}

static void add_module(scan_t *self, const char *module)
{
    const char *path = text_replace(self->arena, module, ".", "/");
    add(self, ARENA_CONCAT(self->arena, path, ".py"), true);
    add(self, ARENA_CONCAT(self->arena, path, "/__main__.py"), true);
}

/* What the next operand of a command is. */
typedef enum { NEXT_PROGRAM, NEXT_SCRIPT, NEXT_DATA } next_t;

/* Takes an option that comes before the script. Returns whether `value` belongs to it. */
static bool scan_option(scan_t *self, const char *option, const char *value, next_t *next)
{
    const char *equals = strchr(option, '=');
    if (equals && has_script_extension(equals))
        add(self, equals + 1, false);
    if (!value || equals)
        return false;
    if (word_is_among("-c -lc -ec -ic", option)) {
        scan_line(self, value);
        *next = NEXT_DATA;
    } else if (text_equal(option, "-m")) {
        add_module(self, value);
        *next = NEXT_DATA;
    } else if (text_equal(option, "--check")) {
        *next = NEXT_DATA;
    } else if (word_is_among("-C --directory --cwd", option) && located(self, value)) {
        self->cwd = located(self, value);
    } else if (*next == NEXT_SCRIPT && word_is_among(options_with_code, option)) {
        add(self, value, true);
    } else {
        return word_is_among(options_with_value, option);
    }
    return true;
}

static next_t scan_operand(scan_t *self, const char *word, next_t next)
{
    const char *program = basename(word);
    bool is_path = strchr(word, '/') || has_script_extension(word);
    if (is_interpreter(self->arena, program) && next != NEXT_SCRIPT)
        return NEXT_SCRIPT;
    if (next == NEXT_DATA) {
        /* Whatever is handed a script from a folder of hooks is taken to run it. */
        if (has_script_extension(word) && (strstr(word, ".claude/") || strstr(word, ".codex/")))
            add(self, word, false);
        return word_is_among("-exec xargs", word) ? NEXT_PROGRAM : NEXT_DATA;
    }
    bool is_code = !strchr("/.", *word) && strpbrk(word, " (;"); /* as after `node -e` */
    add(self, word, is_code || (!is_path && next == NEXT_PROGRAM));
    bool is_duration = isdigit((unsigned char)*word) && !is_path;
    return next == NEXT_PROGRAM && (word_is_among(launchers, program) || is_duration) ? NEXT_PROGRAM
                                                                                      : NEXT_DATA;
}

static void scan_command(scan_t *self, const str_list_t *words)
{
    next_t next = NEXT_PROGRAM;
    const char *program = "", *cwd = self->cwd;
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        const char *value = i + 1 < words->count ? words->items[i + 1] : NULL;
        if (next == NEXT_PROGRAM && value && word_is_among("cd pushd", word)) {
            cwd = located(self, value) ? located(self, value) : cwd;
            break;
        }
        if (is_assignment(word) && (next == NEXT_PROGRAM || text_equal(program, "export"))) {
            *LIST_PUSH(self->arena, &self->variables) = word;
        } else if (*word != '-') {
            program = next == NEXT_PROGRAM ? basename(word) : program;
            /* An interpreter may be the checkout's own, as that of a virtual environment is. */
            if (next == NEXT_PROGRAM && strchr(word, '/'))
                add(self, word, false);
            next = scan_operand(self, word, next);
        } else if (next != NEXT_DATA) {
            i += scan_option(self, word, value, &next);
        } else if (value && text_equal(word, "-f") && word_is_among(reads_after_f, program)) {
            add(self, value, false);
        } else {
            next = scan_operand(self, word, next);
        }
    }
    self->cwd = cwd;
}

/* What is not known here is taken for the project's folder, which is how a path into it starts. */
static const char *variable(const scan_t *self, const char *name)
{
    const char *start = ARENA_CONCAT(self->arena, name, "=");
    const char *value = text_equal(name, "PWD") ? self->cwd : NULL;
    if (text_equal(name, "HOME"))
        value = self->policy->home;
    LIST_EACH (known, &self->variables)
        if (text_starts(*known, start))
            value = *known + strlen(start);
    return value ? value : self->project;
}

/* The text up to the bracket that closes the one at *at, which is moved past both. */
static const char *enclosed(arena_t *arena, const char **at, char close)
{
    const char *start = *at + 1, *end = start;
    for (int depth = 1; *end; end++) {
        depth += *end == close ? -1 : *end == **at;
        if (!depth)
            break;
    }
    *at = *end ? end + 1 : end;
    return arena_copy(arena, start, (size_t)(end - start));
}

/* Reads the expansion that starts with the $ or ` at *at. */
static const char *expansion(scan_t *self, const char **at)
{
    *at += **at == '$';
    if (**at == '(' || **at == '`') {
        const char *cwd = self->cwd;
        scan_line(self, enclosed(self->arena, at, **at == '(' ? ')' : '`'));
        self->cwd = cwd;
        return self->project;
    }
    bool is_braced = **at == '{';
    const char *name = is_braced ? enclosed(self->arena, at, '}') : *at;
    size_t size = strspn(name, NAME_CHARACTERS);
    *at += is_braced ? 0 : size;
    return size ? variable(self, arena_copy(self->arena, name, size)) : "$";
}

/* Reads the word at *at, without its quotes. */
static const char *read_word(scan_t *self, const char **at)
{
    buf_t word = {0};
    char quote = 0;
    while (**at && (quote || !strchr(" \t\n;&|()<>", **at))) {
        char first = **at;
        if (quote != '\'' && (first == '$' || first == '`')) {
            const char *value = expansion(self, at);
            buf_puts(&word, word.size < PATH_MAX ? value : "");
            continue;
        }
        (*at)++;
        if (quote ? first == quote : first == '"' || first == '\'')
            quote = (char)(quote ? 0 : first);
        else if (first != '\\' || quote == '\'' || !**at)
            buf_putc(&word, first);
        else if (*(*at)++ != '\n')
            buf_putc(&word, (*at)[-1]);
    }
    return buf_finish(&word, self->arena);
}

static void scan_line(scan_t *self, const char *line)
{
    if (self->depth == NESTING_MAX)
        return;
    self->depth++;
    str_list_t words = {0};
    for (const char *at = line; *at;) {
        if (*at == '>') {
            at += strspn(at, ">&| \t");
            read_word(self, &at);
        } else if (strchr(" \t<", *at)) {
            at++;
        } else if (strchr("\n;&|()", *at)) {
            scan_command(self, &words);
            words.count = 0;
            at++;
        } else {
            const char *word = read_word(self, &at);
            bool is_descriptor = *at == '>' && isdigit((unsigned char)*word) && !word[1];
            if (*word && !is_descriptor)
                *LIST_PUSH(self->arena, &words) = word;
        }
    }
    scan_command(self, &words);
    self->depth--;
}

/* NULL for a file that is missing. One that cannot be hashed is known by when it last changed. */
static const char *digest_of(arena_t *arena, const char *top, const char *name)
{
    const char *path = ARENA_CONCAT(arena, top, "/", name);
    struct stat status;
    if (stat(path, &status) != 0)
        return NULL;
    bool fits = S_ISREG(status.st_mode) && status.st_size <= SCRIPT_SIZE_MAX;
    int fd = fits ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
    const char *digest = fd >= 0 ? hash_file(arena, fd, SCRIPT_SIZE_MAX) : NULL;
    file_close(&fd);
    return digest ? digest
                  : arena_printf(arena, "%ju %jd.%09ld", (uintmax_t)status.st_ino,
                                 (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

trusted_script_list_t trust_scripts(survey_t *survey, const char *command)
{
    arena_t *arena = survey->arena;
    const char *top = survey->policy.top;
    scan_t scan = {arena, .policy = &survey->policy};
    /* A path may be meant from any folder between the workspace and the top. */
    for (const char *folder = survey->policy.workspace;; folder = file_parent(arena, folder)) {
        scan.project = scan.cwd = folder;
        scan.variables.count = 0;
        scan_line(&scan, command);
        if (strlen(folder) <= strlen(top))
            break;
    }
    trusted_script_list_t scripts = {0};
    LIST_EACH (path, &scan.paths)
        *LIST_PUSH(arena, &scripts) = (trusted_script_t){*path, digest_of(arena, top, *path)};
    return scripts;
}

const char *trust_changed_script(arena_t *arena, const char *top,
                                 const trusted_script_list_t *scripts)
{
    LIST_EACH (script, scripts)
        if (!text_equal(script->digest, digest_of(arena, top, script->path)))
            return script->path;
    return NULL;
}

void trust_seal_server(survey_t *survey, const char *command, server_t *server)
{
    arena_t *arena = survey->arena;
    const char *top = survey->policy.top, *up = "";
    for (const char *at = survey->policy.workspace; strlen(at) > strlen(top);
         at = file_parent(arena, at))
        up = ARENA_CONCAT(arena, up, "../");
    const char *starts[] = {up, ARENA_CONCAT(arena, top, "/")};
    trusted_script_list_t scripts = trust_scripts(survey, command);
    LIST_EACH (script, &scripts)
        for (size_t i = 0; i < ARRAY_COUNT(starts); i++)
            *LIST_PUSH(arena, &server->scripts) =
                (trusted_script_t){ARENA_CONCAT(arena, starts[i], script->path), script->digest};
}

/* A script that is missing runs nothing, and a worktree lacks those that git ignores. */
const char *trust_broken_seal(arena_t *arena, const server_t *server, const char *cwd)
{
    LIST_EACH (script, &server->scripts) {
        const char *now = digest_of(arena, *script->path == '/' ? "" : cwd, script->path);
        if (now && !text_equal(now, script->digest))
            return script->path;
    }
    return NULL;
}
