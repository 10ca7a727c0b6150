#include "store/project/survey.h"

#include "proto/base/text.h"
#include "proto/base/utf16.h"
#include "proto/os/file.h"
#include "proto/os/nofollow.h"
#include "proto/policy/resolve.h"
#include "proto/policy/secret.h"
#include "proto/session/session.h"
#include "store/project/session_policy.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/openat2.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { DEPTH_MAX = 6, ENTRY_COUNT_MAX = 4000, FILE_COUNT_MAX = 1000 };

survey_t survey_of_session(arena_t *arena, const home_t *home, const session_t *session,
                           const settings_t *settings, const str_list_t *env)
{
    policy_t policy = session_policy(arena, home, session, env);
    policy.mode = MODE_AUTO; /* in which a command could have made any link */
    policy.rules = ruling_gather(arena, session, settings);
    policy.sandboxed = session_is_sandboxed(session, settings);
    policy.sandbox = settings->sandbox;
    if (!file_below(policy.top, policy.workspace))
        policy.top = policy.workspace;
    return (survey_t){.arena = arena, .home = home, .policy = policy, .context = settings->context};
}

survey_t survey_of_folder(arena_t *arena, const home_t *home, const char *folder, const char *top,
                          const settings_t *settings, const str_list_t *env)
{
    session_t session = {.id = "new", .cwd = folder, .root = top ? top : folder};
    return survey_of_session(arena, home, &session, settings, env);
}

static const char *as_text(arena_t *arena, const char *bytes)
{
    return bytes ? text_repaired(arena, bytes, strlen(bytes)) : NULL;
}

void survey_record(survey_t *self, finding_t finding)
{
    finding.name = as_text(self->arena, finding.name);
    finding.path = as_text(self->arena, finding.path);
    finding.reason = as_text(self->arena, finding.reason);
    *LIST_PUSH(self->arena, &self->findings) = finding;
}

/* Finding files. */

/* One system call, where following the path would take one for each name. It fails if the path has
 * a link or needs tidying, and on an old kernel. */
static int open_without_links(const char *path, unsigned flags)
{
    struct open_how how = {flags | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
    if (*path != '/' || strstr(path, "./") || strstr(path, "//") || text_ends(path, ".") ||
        text_ends(path, "/"))
        return -1;
    return (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how);
}

const char *survey_real_path(arena_t *arena, const char *path)
{
    int fd = open_without_links(path, O_PATH);
    if (fd >= 0) {
        close(fd);
        return path;
    }
    const char *real = resolve_real(arena, "/", path, &(err_t){0});
    return real ? real : path;
}

bool survey_owns(const survey_t *self, const char *real)
{
    const policy_t *policy = &self->policy;
    bool holds_home = policy->home && *policy->home == '/' &&
                      file_below(policy->top, survey_real_path(self->arena, policy->home));
    return file_below(holds_home ? policy->workspace : policy->top, real);
}

static void locate_in(arena_t *arena, source_t folder, const char *const *names, str_list_t *seen,
                      source_list_t *found)
{
    for (; folder.path && names && *names; names++) {
        const char *path =
            ARENA_CONCAT(arena, folder.path, text_ends(folder.path, "/") ? "" : "/", *names);
        if (lstat(path, &(struct stat){0}) != 0 && (errno == ENOENT || errno == ENOTDIR))
            continue;
        const char *real = survey_real_path(arena, path);
        if (str_list_has(seen, real))
            continue;
        *LIST_PUSH(arena, seen) = real;
        *LIST_PUSH(arena, found) = (source_t){path, folder.scope};
    }
}

source_list_t survey_locate(survey_t *self, const char *const *in_project,
                            const char *const *in_home)
{
    arena_t *arena = self->arena;
    const policy_t *policy = &self->policy;
    str_list_t seen = {0};
    source_list_t users = {0};
    source_list_t all = {0};
    if (policy->home && *policy->home == '/')
        locate_in(arena, (source_t){policy->home, SCOPE_USER}, in_home, &seen, &users);
    for (const char *folder = policy->workspace;; folder = file_parent(arena, folder)) {
        locate_in(arena, (source_t){folder, SCOPE_PROJECT}, in_project, &seen, &all);
        if (strlen(folder) <= strlen(policy->top))
            break;
    }
    LIST_PUSH_ALL(arena, &all, &users);
    return all;
}

typedef struct {
    survey_t *survey;
    finding_kind_t kind;
    scope_t scope;
    const char *start;
    const char *pattern;
    bool is_marker;     /* the pattern has no wildcard */
    size_t entry_count; /* so far */
    str_list_t entered; /* real paths */
    source_list_t found;
} walk_t;

static void leave_out(walk_t *self, const char *path, const char *reason)
{
    survey_record(self->survey,
                  (finding_t){self->kind, strrchr(path, '/') + 1, path, STANDING_SKIPPED, reason});
}

static bool take_marker(walk_t *self, const char *folder)
{
    const char *path = ARENA_CONCAT(self->survey->arena, folder, "/", self->pattern);
    if (!self->is_marker || lstat(path, &(struct stat){0}) != 0)
        return false;
    *LIST_PUSH(self->survey->arena, &self->found) = (source_t){path, self->scope};
    return true;
}

/* Why the folder cannot be searched, or NULL. Only one that a link leads to may be missing. */
static const char *obstacle(const walk_t *self, const char *real, bool is_linked, int depth)
{
    arena_t *arena = self->survey->arena;
    err_t err;
    if (is_linked && !file_real_folder(arena, real, &err))
        return arena_strdup(arena, err.text);
    if (access(real, R_OK | X_OK) != 0)
        return "the folder cannot be read; check its permissions";
    if (depth > DEPTH_MAX)
        return arena_printf(arena, "it is more than %d folders deep; move it up", DEPTH_MAX);
    /* Otherwise one link in a stranger's repository could send all the user's notes to the model.
     */
    if (self->scope == SCOPE_PROJECT && !self->is_marker && is_linked &&
        !survey_owns(self->survey, real) && !file_below(self->start, real))
        return "it leads to a folder outside the repository; link to each file, or copy them";
    return NULL;
}

/* `real` is NULL if the folder may be a link. Returns false once a bound has ended the whole
 * search. */
static bool walk(walk_t *self, const char *folder, const char *real, int depth)
{
    arena_t *arena = self->survey->arena;
    bool is_linked = !real;
    real = real ? real : survey_real_path(arena, folder);
    if (str_list_has(&self->entered, real))
        return true;
    const char *reason = obstacle(self, real, is_linked, depth);
    if (reason) {
        leave_out(self, folder, reason);
        return true;
    }
    *LIST_PUSH(arena, &self->entered) = real;
    str_list_t names = file_list(arena, folder);
    LIST_EACH (name, &names) {
        const char *path = ARENA_CONCAT(arena, folder, "/", *name);
        if (++self->entry_count > ENTRY_COUNT_MAX || self->found.count == FILE_COUNT_MAX) {
            leave_out(self, path,
                      arena_printf(arena,
                                   "the search ends here, at its limit of %d files among %d "
                                   "entries; remove some",
                                   FILE_COUNT_MAX, ENTRY_COUNT_MAX));
            return false;
        }
        if (take_marker(self, path) || text_equal(*name, "node_modules"))
            continue;
        struct stat info;
        bool is_plain = lstat(path, &info) == 0 && !S_ISLNK(info.st_mode);
        bool is_broken = !is_plain && stat(path, &info) != 0;
        bool is_folder = !is_broken && S_ISDIR(info.st_mode);
        if (!is_folder && fnmatch(self->pattern, *name, FNM_CASEFOLD) == 0)
            *LIST_PUSH(arena, &self->found) = (source_t){path, self->scope};
        else if ((is_folder || is_broken) &&
                 !walk(self, path, is_plain ? ARENA_CONCAT(arena, real, "/", *name) : NULL,
                       depth + 1))
            return false;
    }
    return true;
}

source_list_t survey_files(survey_t *self, finding_kind_t kind, source_t folder,
                           const char *pattern)
{
    walk_t search = {self,        kind,    folder.scope,
                     folder.path, pattern, .is_marker = !strpbrk(pattern, "*?[")};
    walk(&search, folder.path, NULL, 0);
    return search.found;
}

/* Reading them. */

int survey_follow(survey_t *self, const char *path, place_t *place, err_t *err)
{
    verdict_t verdict;
    if (policy_locate(self->arena, &self->policy, path, place, err) != 0)
        return -1;
    if (secret_is_at(place->real))
        return err_set(err, "it leads to a file that is likely to hold secrets; copy the text");
    policy_judge_path(self->arena, &self->policy, "read", place, &verdict);
    if (verdict.decision != DECISION_ALLOW)
        return err_set(err,
                       "it leads to a file that the model may not read unasked; copy the text");
    return 0;
}

/* To judge a path takes a thousand system calls, and a project may link each of its skills. So a
 * link is first tried against the filter that a search from the root would use, which is made once
 * for a set of rules. */
typedef struct link_filter {
    policy_t policy;
    place_t root;
    const policy_filter_t *filter; /* NULL if even that search would be asked */
} link_filter_t;

static size_t restriction_count(const policy_t *policy)
{
    return policy->rules.deny.count + policy->rules.ask.count + policy->sandbox.hide.count;
}

static const policy_filter_t *filter_of(survey_t *self)
{
    arena_t *arena = self->arena;
    link_filter_t *cached = self->link_filter;
    if (cached && cached->policy.workspace == self->policy.workspace &&
        restriction_count(&cached->policy) == restriction_count(&self->policy))
        return cached->filter;
    cached = self->link_filter = arena_alloc(arena, sizeof *cached);
    *cached = (link_filter_t){self->policy, .root = policy_place(arena, &self->policy, "/")};
    verdict_t verdict;
    policy_judge_path(arena, &cached->policy, "read", &cached->root, &verdict);
    if (verdict.decision == DECISION_ALLOW)
        cached->filter = policy_filter(arena, &cached->policy, "read", &cached->root);
    return cached->filter;
}

static bool passes_filter(survey_t *self, const place_t *place)
{
    const policy_filter_t *filter = filter_of(self);
    bool passes =
        filter && !secret_is_at(place->real) && policy_shows(self->arena, filter, place->real);
    LIST_EACH (alias, &place->aliases)
        passes = passes && policy_shows(self->arena, filter, *alias);
    return passes;
}

/* A link may lead to shared notes, but must not let a stranger's repository send a key to the
 * model. Gives the real path, or NULL. */
static const char *follow_link(survey_t *self, const char *path, place_t place, err_t *err)
{
    if (!passes_filter(self, &place) && survey_follow(self, path, &place, err) != 0)
        return NULL;
    const char *top = self->policy.top;
    const char *real = place.real;
    bool is_visible = survey_owns(self, real) && !strstr(real + strlen(top), "/.");
    bool is_settings = text_ends(path, ".json") && text_ends(real, ".json");
    if (is_visible || is_settings || text_ends(real, ".md"))
        return real;
    err_set(err, "it leads to a file that is hidden, outside the repository or likely to hold "
                 "secrets; link to a .md file, or copy the text");
    return NULL;
}

/* Opens a regular file with no link in its path, as most are. -1 for any other, and for one that
 * usually holds secrets. */
static int open_directly(const char *path, struct stat *info)
{
    int fd = secret_is_at(path) ? -1 : open_without_links(path, O_RDONLY | O_NOCTTY | O_NONBLOCK);
    if (fd < 0 || (fstat(fd, info) == 0 && S_ISREG(info->st_mode)))
        return fd;
    close(fd);
    return -1;
}

/* Never follows a link to a device or waits for a FIFO. The file is the one that was judged,
 * whatever a command has swapped meanwhile. */
static int open_regular(survey_t *self, source_t file, struct stat *info, err_t *err)
{
    place_t place = {0};
    const char *real = place.real =
        resolve_aliased(self->arena, "/", file.path, &place.aliases, err);
    if (real && file.scope == SCOPE_PROJECT && (!text_equal(real, file.path) || secret_is_at(real)))
        real = follow_link(self, file.path, place, err);
    if (!real)
        return -1;
    if (stat(real, info) == 0 && !S_ISREG(info->st_mode))
        return err_set(err, "it is not a regular file");
    int fd = open_directly(real, info);
    if (fd >= 0)
        return fd;
    if ((fd = nofollow_open(real, O_RDONLY)) < 0)
        return err_errno(err, "Cannot open it");
    if (fstat(fd, info) == 0 && S_ISREG(info->st_mode))
        return fd;
    close(fd);
    return err_set(err, "it is not a regular file");
}

static const char *plain_text(arena_t *arena, char *data, size_t size)
{
    data[size] = '\0';
    const char *text = text_is_valid(data, size) ? data : text_repaired(arena, data, size);
    text += text_starts(text, "\uFEFF") ? strlen("\uFEFF") : 0;
    if (!strchr(text, '\r'))
        return text;
    return text_replace(arena, text_replace(arena, text, "\r\n", "\n"), "\r", "\n");
}

int survey_read_start(survey_t *self, source_t file, size_t size_max, const char **text,
                      bool *is_cut, err_t *err)
{
    struct stat info;
    int fd = open_directly(file.path, &info);
    if (fd < 0 && (fd = open_regular(self, file, &info, err)) < 0)
        return -1;
    size_t room = MIN((size_t)info.st_size, size_max) + 1;
    char *data = arena_alloc(self->arena, room + 1);
    ssize_t size = read(fd, data, room);
    if (size < 0)
        err_errno(err, "Cannot read it");
    close(fd);
    if (size < 0)
        return -1;
    *is_cut = (size_t)size > size_max;
    bytes_t whole = {data, (size_t)size & ~(size_t)1}, decoded;
    utf16_t order = utf16_detect(whole);
    if (order && utf16_decode(self->arena, order, whole, &decoded, err) == 0) {
        *text = plain_text(self->arena, arena_copy(self->arena, decoded.data, decoded.size),
                           decoded.size);
        return 0;
    }
    *text = plain_text(self->arena, data, *is_cut ? text_floor(data, size_max) : (size_t)size);
    return 0;
}

int survey_read(survey_t *self, source_t file, size_t size_max, const char **text, err_t *err)
{
    bool is_cut;
    if (survey_read_start(self, file, size_max, text, &is_cut, err) != 0)
        return -1;
    return is_cut ? err_set(err, "it is over the limit of %zu KiB; shorten it", size_max / KIB) : 0;
}
