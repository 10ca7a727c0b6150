#include "actors/capability/workspace/shadow.h"

#include "actors/capability/workspace/point.h"
#include "proto/base/file.h"
#include "proto/base/text.h"
#include "proto/schema.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { FILE_SIZE_MAX = 128 * MIB, MEMO_SIZE_MAX = 1024 * MIB, SETTLED_AFTER_S = 2 };

/* What goes with the private index. Git compares times by the second, and so could miss a chmod of
 * a file that had only just changed: those are `recent`, and are looked at again. */
#define MEMO_FIELDS(F) F(str, point, REQUIRED) F(str, stamp, REQUIRED) F(str_list, recent, ALWAYS)
PRIVATE_RECORD(memo, MEMO_FIELDS);

#define CONFIG_FORM                                                                                \
    "[core]\nrepositoryFormatVersion=1\nfileMode=true\nsymlinks=true\nignoreCase=false\n"          \
    "ignoreStat=false\ntrustCtime=true\ncheckStat=default\nprotectNTFS=false\nsplitIndex=false\n"  \
    "sparseCheckout=false\nuntrackedCache=false\nquotePath=false\n"                                \
    "[submodule]\nrecurse=false\n[extensions]\nobjectFormat=%s\n"

/* In info/attributes, which overrides every other file of attributes. */
#define NO_CONVERSION "* -text -eol -crlf -filter -ident -working-tree-encoding\n"

static const char *inside(const shadow_t *self, const char *name)
{
    return arena_printf(self->user.arena, "%s/%s", self->folder, name);
}

const char *shadow_fresh(const shadow_t *self, const char *name)
{
    file_remove_tree(inside(self, name));
    unlink(arena_printf(self->user.arena, "%s.lock", inside(self, name)));
    return inside(self, name);
}

/* Empty if it cannot be read. */
static bytes_t content_of(arena_t *arena, const char *path)
{
    bytes_t content;
    return file_read(arena, path, MEMO_SIZE_MAX, &content, &(err_t){0}) == 0 ? content
                                                                             : (bytes_t){"", 0};
}

static int provide(const shadow_t *self, const char *name, const char *text)
{
    arena_t *arena = self->user.arena;
    const char *path = inside(self, name);
    if (text_equal(content_of(arena, path).data, text))
        return 0;
    return file_make_folder(file_parent(arena, path), 0700, self->user.err) == 0
               ? file_save(path, (bytes_t){text, strlen(text)}, self->user.err)
               : -1;
}

static const char *version_of(arena_t *arena, const char *path)
{
    struct stat status;
    if (!path || stat(path, &status) != 0)
        return "none";
    return arena_printf(arena, "%ju.%jd.%ld", (uintmax_t)status.st_ino,
                        (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

int shadow_open(shadow_t *self, const git_t *user, const char *folder)
{
    enum { FORMAT, OBJECTS, EXCLUDE, INDEX, FACT_COUNT };
    arena_t *arena = user->arena;
    *self = (shadow_t){.user = *user, .folder = folder};
    self->user.cancelled = NULL; /* a git that is cut leaves its locks behind */
    const char *said = GIT(user, "rev-parse", "--show-object-format", "--git-path", "objects",
                           "--git-path", "info/exclude", "--git-path", "index");
    if (!said)
        return -1;
    str_list_t lines = {0};
    git_unpack(arena, (bytes_t){said, strlen(said)}, '\n', &lines);
    if (lines.count != FACT_COUNT)
        return err_set(user->err, "git does not say where the repository of %s is", user->folder);
    const str_t *facts = lines.items;

    self->git = git_with(user, "GIT_DIR", folder);
    self->git = git_with(&self->git, "GIT_WORK_TREE", ".");
    self->git = git_with(&self->git, "GIT_OBJECT_DIRECTORY", git_path(user, facts[OBJECTS]));
    const char *excludes = GIT(user, "config", "--path", "core.excludesFile");
    if (excludes)
        self->git.config = arena_printf(arena, "core.excludesFile=%s", excludes);
    const char *exclude = git_path(user, facts[EXCLUDE]);
    self->stamp = arena_printf(arena, "%s %s %s", version_of(arena, git_path(user, facts[INDEX])),
                               version_of(arena, exclude), version_of(arena, excludes));

    if (provide(self, "HEAD", "ref: refs/heads/none\n") != 0 ||
        provide(self, "config", arena_printf(arena, CONFIG_FORM, facts[FORMAT])) != 0 ||
        provide(self, "info/attributes", NO_CONVERSION) != 0 ||
        provide(self, "info/exclude", content_of(arena, exclude).data) != 0)
        return -1;
    return file_make_folder(inside(self, "refs"), 0700, user->err);
}

/* A file that the user tracks counts even if a rule would ignore it, and any other that a rule has
 * come to ignore must go. */
static int heed_ignored(const shadow_t *self, point_t *draft, str_list_t *paths)
{
    str_list_t ignored = {0};
    str_list_t tracked = {0};
    if (GIT_NAMES(&self->git, &ignored, "ls-files", "-zci", "--exclude-standard") != 0 ||
        GIT_NAMES(&self->user, &tracked, "ls-files", "-zci", "--exclude-standard") != 0)
        return -1;
    ignored = paths_less(self->git.arena, &ignored, &tracked);
    *paths = paths_less(self->git.arena, paths, &ignored);
    LIST_EACH (path, &tracked)
        *LIST_PUSH(self->git.arena, paths) = *path;
    return point_drop(draft, &ignored);
}

static int record(point_t *draft, const str_list_t *paths, str_list_t *recent)
{
    arena_t *arena = draft->git.arena;
    str_list_t small = {0};
    str_list_t large = {0};
    time_t settled = time(NULL) - SETTLED_AFTER_S;
    LIST_EACH (path, paths) {
        struct stat status;
        bool found = point_look(draft, *path, &status);
        str_list_t *list = found && status.st_size > FILE_SIZE_MAX ? &large : &small;
        *LIST_PUSH(arena, list) = *path;
        if (found && list == &small && status.st_ctime > settled)
            *LIST_PUSH(arena, recent) = *path;
    }
    return point_drop(draft, &large) == 0 ? point_record(draft, &small) : -1;
}

/* Brings the private index up to date from a memo, or from nothing if that is a zeroed one. */
static const char *catch_up(const shadow_t *self, const memo_t *last)
{
    const git_t *git = &self->git;
    str_list_t paths = {0};
    str_list_t others = {0};
    if (GIT_NAMES(git, &paths, "diff-files", "-z", "--name-only") != 0 ||
        GIT_NAMES(git, &others, "ls-files", "-zo", "--exclude-standard") != 0)
        return NULL;
    /* Those with a slash are repositories of their own. */
    LIST_EACH (path, &others)
        if (!text_ends(*path, "/"))
            *LIST_PUSH(git->arena, &paths) = *path;
    bool rules_hold = text_equal(last->stamp, self->stamp);
    LIST_EACH (path, &paths)
        rules_hold &= !paths_is_rules(*path);
    LIST_EACH (path, &last->recent)
        *LIST_PUSH(git->arena, &paths) = *path;
    if (!paths.count && rules_hold)
        return GIT(git, "cat-file", "-e", last->point) ? last->point : NULL;

    /* Until there is a new memo, the index counts for nothing. */
    const char *path = shadow_fresh(self, "memo");
    memo_t memo = {.stamp = self->stamp};
    point_t draft;
    if (point_adopt(&draft, git, last->point) != 0 ||
        (!rules_hold && heed_ignored(self, &draft, &paths) != 0) ||
        record(&draft, &paths, &memo.recent) != 0 || !(memo.point = point_close(&draft)))
        return NULL;
    file_save(path, record_bytes(git->arena, &kind_memo, &memo), git->err);
    return memo.point;
}

const char *shadow_snapshot(const shadow_t *self)
{
    const git_t *git = &self->git;
    memo_t memo;
    bytes_t bytes = content_of(git->arena, inside(self, "memo"));
    if (file_exists(inside(self, "index")) &&
        record_decode(git->arena, bytes, &kind_memo, &memo, git->err) == 0) {
        const char *point = catch_up(self, &memo);
        if (point || (git->cancelled && *git->cancelled))
            return point;
    }
    /* The index may name objects that `git gc` has taken since, or be damaged. */
    shadow_fresh(self, "memo");
    shadow_fresh(self, "index");
    return catch_up(self, &(memo_t){0});
}

int shadow_keep(const shadow_t *self, const char *session, const char *name, const char *point)
{
    const char *ref = git_ref(&self->user, session, name ? name : point);
    return GIT(&self->user, "update-ref", ref, point) ? 0 : -1;
}
