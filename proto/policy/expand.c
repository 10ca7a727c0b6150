#include "proto/policy/expand.h"

#include "proto/base/text.h"
#include "proto/base/wildcard.h"
#include "proto/os/file.h"
#include "proto/policy/resolve.h"

#include <glob.h>
#include <string.h>

enum { ARGUMENT_COUNT_MAX = 4096 };

typedef struct {
    arena_t *arena;
    const policy_t *policy;
    const char *folder;
    expansion_t *out;
} expander_t;

/* The first of these characters that has no backslash before it, or the end. */
static const char *find_bare(const char *pattern, const char *characters)
{
    while (*pattern && !strchr(characters, *pattern))
        pattern += *pattern == '\\' && pattern[1] ? 2 : 1;
    return pattern;
}

static const char *unescaped(arena_t *arena, const char *pattern, const char *end)
{
    buf_t text = {0};
    for (const char *at = pattern; at < end; at++) {
        at += *at == '\\' && at + 1 < end;
        buf_putc(&text, *at);
    }
    return buf_finish(&text, arena);
}

/* What ? and [set] match depends on the user's locale, so each becomes a star, and a set takes the
 * rest of its name with it. */
static const char *widened(arena_t *arena, const char *pattern)
{
    buf_t glob = {0};
    for (const char *at = pattern; *at;) {
        const char *wild = find_bare(at, "?[");
        buf_add(&glob, at, (size_t)(wild - at));
        if (!*wild)
            break;
        buf_putc(&glob, '*');
        at = *wild == '[' ? strchrnul(wild, '/') : wild + 1;
    }
    return buf_finish(&glob, arena);
}

static bool stays_in_workspace(const expander_t *self, const char *pattern, const char *wild)
{
    const char *slash = memrchr(pattern, '/', (size_t)(wild - pattern));
    const char *start = unescaped(self->arena, pattern, slash ? slash + 1 : pattern);
    const char *real = resolve_real(self->arena, self->folder, start, &(err_t){0});
    return real && file_below(self->policy->workspace, real) &&
           !strstr(unescaped(self->arena, wild, strchr(wild, '\0')), "/..");
}

/* False also for a file that the command would take for an option. */
static bool add_matches(const expander_t *self, const char *pattern)
{
    arena_t *arena = self->arena;
    const char *base = *pattern == '/' ? "" : ARENA_CONCAT(arena, self->folder, "/");
    glob_t found = {0};
    int status = glob(ARENA_CONCAT(arena, word_escaped(arena, base), widened(arena, pattern)), 0,
                      NULL, &found);
    bool is_sound = (status == 0 || status == GLOB_NOMATCH) && found.gl_pathc <= ARGUMENT_COUNT_MAX;
    for (size_t i = 0; is_sound && i < found.gl_pathc; i++) {
        const char *name = arena_strdup(arena, found.gl_pathv[i] + strlen(base));
        *LIST_PUSH(arena, &self->out->arguments) = name;
        *LIST_PUSH(arena, &self->out->matched) = name;
        is_sound = *name != '-';
    }
    globfree(&found);
    return is_sound;
}

static bool add_glob(const expander_t *self, const char *pattern)
{
    str_list_t *arguments = &self->out->arguments;
    size_t count = arguments->count;
    const char *wild = find_bare(pattern, strchr(pattern, ']') ? "*?[" : "*?");
    if (*wild && !(word_is_known(pattern) && stays_in_workspace(self, pattern, wild) &&
                   add_matches(self, pattern)))
        return false;
    if (arguments->count == count)
        *LIST_PUSH(self->arena, arguments) = unescaped(self->arena, pattern, strchr(wild, '\0'));
    return arguments->count <= ARGUMENT_COUNT_MAX;
}

/* Whether each of its braces is a plain {a,b}, and none a range or within another. */
static bool has_plain_lists(const char *pattern)
{
    for (const char *at = pattern; *(at = find_bare(at, "{}")); at++) {
        const char *close = find_bare(at + 1, "{}");
        if (*at != '{' || *close != '}' || find_bare(at, ",") > close)
            return false;
        at = close;
    }
    return true;
}

static bool add_word(const expander_t *self, word_t word)
{
    arena_t *arena = self->arena;
    const char *pattern = word.pattern;
    const char *home = self->policy->home;
    if (!pattern)
        return false;
    if (home && (text_equal(word.source, "~") || text_starts(word.source, "~/")))
        pattern = ARENA_CONCAT(arena, word_escaped(arena, home), pattern + 1);
    if (word_is_known(word.text) || !*find_bare(pattern, "{"))
        return *pattern != '~' && add_glob(self, pattern);

    str_list_t choices = {0};
    if (!has_plain_lists(pattern) || !wildcard_expand(arena, pattern, &choices))
        return false;
    LIST_EACH (choice, &choices)
        if (!**choice || **choice == '~' || !add_glob(self, *choice))
            return false;
    return true;
}

bool expand_words(arena_t *arena, const policy_t *policy, const part_t *command, expansion_t *self)
{
    *self = (expansion_t){0};
    const expander_t expander = {arena, policy, command->folder, self};
    LIST_EACH (word, &command->words)
        if (!command->folder || !add_word(&expander, *word))
            return false;
    return true;
}
