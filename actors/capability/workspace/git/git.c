#include "actors/capability/workspace/git/git.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "store/config/redact.h"
#include "store/config/settings.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    TIME_LIMIT_MS = 300 * SECOND_MS,
    HOOKS_TIME_LIMIT_MS = 3600 * SECOND_MS,
    SAID_SIZE_MAX = 600,
    HOOKS_SAID_SIZE_MAX = 1400,
};

static const char *const settings[] = {
    "core.fsmonitor=false",
    /* A checkout that has lost its .git must not pass for a repository because of its files. */
    "safe.bareRepository=explicit",
    "gc.auto=0",
    "maintenance.auto=false",
    /* The log will name what git has written, so that must outlive a power cut as well. */
    "core.fsync=loose-object,reference",
    "core.fsyncMethod=batch",
};

/* Of git's own variables, those that say who the user is and how their git is set up. */
static bool is_harmless(const char *variable)
{
    static const char *const kept[] = {"GIT_AUTHOR_",    "GIT_COMMITTER_", "GIT_CONFIG_",
                                       "GIT_EXEC_PATH=", "GIT_SSH",        "GIT_LFS_"};
    for (size_t i = 0; i < ARRAY_COUNT(kept); i++)
        if (text_starts(variable, kept[i]))
            return true;
    return !text_starts(variable, "GIT_");
}

git_t git_new(arena_t *arena, const str_list_t *env, const char *folder, err_t *err)
{
    git_t git = {.arena = arena, .err = err};
    for (const char *const *variable = env->count ? str_list_vector(env, arena)
                                                  : (const char **)environ;
         *variable; variable++)
        if (is_harmless(*variable))
            *LIST_PUSH(arena, &git.env) = *variable;
    git.program = spawn_find(arena, &git.env, "git");
    /* Without this, even `git status` would rewrite the user's index. */
    git = git_with(&git, "GIT_OPTIONAL_LOCKS", "0");
    return git_in(&git, folder);
}

git_t git_offline(const git_t *self)
{
    return self->untrusted.count ? git_with(self, "GIT_ALLOW_PROTOCOL", "") : *self;
}

#define COUNT_VARIABLE "GIT_CONFIG_COUNT"

int git_unfiltered(const git_t *self, git_t *unfiltered)
{
    arena_t *arena = self->arena;
    str_list_t keys = {0};
    if (GIT_NAMES(self, &keys, "config", "--list", "--name-only", "-z") != 0)
        return -1;
    unsigned long count = 0;
    LIST_EACH (variable, &self->env)
        if (text_starts(*variable, COUNT_VARIABLE "="))
            count = strtoul(*variable + strlen(COUNT_VARIABLE "="), NULL, 10);
    git_t with = *self;
    LIST_EACH (key, &keys) {
        if (!text_starts(*key, "filter."))
            continue;
        /* An empty command is none, and an empty `required` is false. */
        with = git_with(&with, arena_printf(arena, "GIT_CONFIG_KEY_%lu", count), *key);
        with = git_with(&with, arena_printf(arena, "GIT_CONFIG_VALUE_%lu", count++), "");
    }
    *unfiltered = git_with(&with, COUNT_VARIABLE, arena_printf(arena, "%lu", count));
    return 0;
}

git_t git_as_troupe(const git_t *self)
{
    git_t git = git_with(self, "GIT_AUTHOR_NAME", "troupe");
    git = git_with(&git, "GIT_AUTHOR_EMAIL", "troupe@localhost");
    git = git_with(&git, "GIT_COMMITTER_NAME", "troupe");
    return git_with(&git, "GIT_COMMITTER_EMAIL", "troupe@localhost");
}

git_t git_in(const git_t *self, const char *folder)
{
    git_t git = git_with(self, "GIT_CEILING_DIRECTORIES", file_parent(self->arena, folder));
    git.folder = folder;
    return git;
}

git_t git_with(const git_t *self, const char *variable, const char *value)
{
    const char *start = arena_printf(self->arena, "%s=", variable);
    git_t git = *self;
    git.env = (str_list_t){0};
    LIST_EACH (other, &self->env)
        if (!text_starts(*other, start))
            *LIST_PUSH(git.arena, &git.env) = *other;
    *LIST_PUSH(git.arena, &git.env) = arena_printf(git.arena, "%s%s", start, value);
    return git;
}

git_t git_fed(const git_t *self, bytes_t input)
{
    git_t git = *self;
    git.input = input;
    return git;
}

git_t git_fed_text(const git_t *self, const char *text)
{
    return git_fed(self, (bytes_t){text, strlen(text)});
}

git_t git_fed_lines(const git_t *self, const str_list_t *lines)
{
    arena_t *arena = self->arena;
    return git_fed_text(self, ARENA_CONCAT(arena, str_list_join(lines, "\n", arena), "\n"));
}

git_t git_fed_names(const git_t *self, const str_list_t *names)
{
    return git_fed(self, git_pack(self->arena, names));
}

str_list_t git_arg_list(arena_t *arena, const char *const *args)
{
    str_list_t list = {0};
    for (; *args; args++)
        *LIST_PUSH(arena, &list) = *args;
    return list;
}

int git_check_wanted(const git_t *self)
{
    return self->cancelled && *self->cancelled ? err_set(self->err, "it was stopped") : 0;
}

static bool is_wanted(void *context, buf_t *output)
{
    (void)output;
    return git_check_wanted(context) == 0;
}

static void add_setting(arena_t *arena, str_list_t *argv, const char *setting)
{
    *LIST_PUSH(arena, argv) = "-c";
    *LIST_PUSH(arena, argv) = setting;
}

/* The user's hooks may need the tools in a folder that commands can write, and so lose only the
 * relative entries of PATH. */
static str_list_t env_of(const git_t *self)
{
    if (!self->untrusted.count)
        return self->env;
    return spawn_env_outside(self->arena, &self->env,
                             self->hooks ? &(str_list_t){0} : &self->untrusted);
}

int git_run(const git_t *self, const char *const *args, size_t output_max, captured_t *result)
{
    arena_t *arena = self->arena;
    str_list_t argv = {0};
    *LIST_PUSH(arena, &argv) = self->program;
    if (!self->hooks)
        add_setting(arena, &argv, "core.hooksPath=/dev/null");
    for (size_t i = 0; i < ARRAY_COUNT(settings); i++)
        add_setting(arena, &argv, settings[i]);
    if (self->config)
        add_setting(arena, &argv, self->config);
    for (; *args; args++)
        *LIST_PUSH(arena, &argv) = *args;
    mode_t mask = settings_umask(&self->client);
    str_list_t env = env_of(self);
    capture_t capture = {
        .argv = str_list_vector(&argv, arena),
        .env = str_list_vector(&env, arena),
        .cwd = self->folder,
        .umask = self->for_user ? &mask : NULL,
        .input = self->input.data ? self->input : (bytes_t){"", 0},
        .timeout_ms = self->hooks ? HOOKS_TIME_LIMIT_MS : TIME_LIMIT_MS,
        .output_max = output_max,
        .go_on = is_wanted,
        .context = (void *)self,
        .inherited = self->lock,
        .writable = self->writable,
    };
    if (!file_real_folder(arena, self->folder, self->err) ||
        spawn_capture(arena, &capture, result, self->err) != 0)
        return -1;
    return git_check_wanted(self);
}

/* A hook's output, line by line. Of a long output only the end is kept, where failures are
 * summed up. */
static const char *last_lines(arena_t *arena, const char *text)
{
    size_t size = strlen(text) - text_ends(text, "\n");
    size_t start = size > HOOKS_SAID_SIZE_MAX ? text_floor(text, size - HOOKS_SAID_SIZE_MAX) : 0;
    return arena_printf(arena, "%s%.*s", start ? "…" : "", (int)(size - start), text + start);
}

int git_failed(const git_t *self, const char *command, const captured_t *result)
{
    if (text_is_blank(result->errors))
        return err_set(self->err, "git %s failed with status %d", command, result->exit);
    const char *said = redact_keys(self->arena, &self->client, result->errors);
    return err_set(self->err, "git %s: %s", command,
                   self->hooks ? last_lines(self->arena, said)
                               : text_line(self->arena, said, SAID_SIZE_MAX));
}

int git_bytes(const git_t *self, const char *const *args, bytes_t *output)
{
    captured_t result;
    if (git_run(self, args, GIT_LISTING_SIZE_MAX, &result) != 0)
        return -1;
    *output = result.output;
    return result.exit || result.cut ? git_failed(self, *args, &result) : 0;
}

const char *git_text(const git_t *self, const char *const *args)
{
    bytes_t output;
    if (git_bytes(self, args, &output) != 0)
        return NULL;
    return arena_copy(self->arena, output.data, output.size - text_ends(output.data, "\n"));
}

int git_names(const git_t *self, str_list_t *names, const char *const *args)
{
    bytes_t output;
    if (git_bytes(self, args, &output) != 0)
        return -1;
    git_unpack(self->arena, output, '\0', names);
    return 0;
}

bytes_t git_pack(arena_t *arena, const str_list_t *names)
{
    buf_t packed = {0};
    LIST_EACH (name, names)
        buf_add(&packed, *name, strlen(*name) + 1);
    return buf_finish_bytes(&packed, arena);
}

void git_unpack(arena_t *arena, bytes_t packed, char separator, str_list_t *names)
{
    for (size_t at = 0; at < packed.size;) {
        const char *end = memchr(packed.data + at, separator, packed.size - at);
        size_t size = end ? (size_t)(end - packed.data) - at : packed.size - at;
        *LIST_PUSH(arena, names) = arena_copy(arena, packed.data + at, size);
        at += size + 1;
    }
}

const char *git_resolve(const git_t *self, const char *name)
{
    return GIT(self, "rev-parse", "--quiet", "--verify", name);
}

bool git_is_ancestor(const git_t *self, const char *ancestor, const char *commit)
{
    return GIT(self, "merge-base", "--is-ancestor", ancestor, commit);
}

const char *git_path(const git_t *self, const char *path)
{
    return *path == '/' ? path : arena_printf(self->arena, "%s/%s", self->folder, path);
}

const char *git_file(const git_t *self, const char *name)
{
    const char *path = GIT(self, "rev-parse", "--git-path", name);
    return path ? git_path(self, path) : NULL;
}

int git_read(const git_t *self, const char *path, bytes_t *content)
{
    struct stat info;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0)
        return err_errno(self->err, "cannot read %s", path);
    int result = fstat(fd, &info) == 0 && S_ISREG(info.st_mode)
                     ? file_read_fd(self->arena, fd, path, GIT_LISTING_SIZE_MAX, content, self->err)
                     : err_set(self->err, "cannot read %s: it is not a regular file", path);
    close(fd);
    return result;
}

int git_make_folder(const git_t *self, const char *top, const char *path)
{
    assert(file_below(top, path));
    for (const char *end = path + strlen(top); *end;) {
        end = strchrnul(end + 1, '/');
        const char *folder = arena_copy(self->arena, path, (size_t)(end - path));
        if (mkdir(folder, 0700) != 0 && errno != EEXIST)
            return err_errno(self->err, "cannot make the folder %s", folder);
    }
    return 0;
}

const char *git_ref(const git_t *self, const char *session, const char *name)
{
    return arena_printf(self->arena, "refs/troupe/%s/%s", session, name);
}
