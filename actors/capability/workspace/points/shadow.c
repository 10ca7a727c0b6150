#include "actors/capability/workspace/points/shadow.h"

#include "proto/base/text.h"
#include "proto/os/file.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define CONFIG_FORM                                                                                \
    "[core]\nrepositoryFormatVersion=1\nfileMode=true\nsymlinks=true\nignoreCase=false\n"          \
    "ignoreStat=false\ntrustCtime=true\ncheckStat=default\nprotectNTFS=false\nsplitIndex=false\n"  \
    "sparseCheckout=false\nuntrackedCache=false\nquotePath=false\n"                                \
    "[repack]\nwriteBitmaps=false\npackKeptObjects=false\n"                                        \
    "[submodule]\nrecurse=false\n[extensions]\nobjectFormat=%s\n"

/* In info/attributes, which overrides every other file of attributes. */
#define NO_CONVERSION "* -text -eol -crlf -filter -ident -working-tree-encoding\n"

const char *shadow_path(const shadow_t *self, const char *name)
{
    return arena_printf(self->git.arena, "%s/%s", self->folder, name);
}

const char *shadow_fresh(const shadow_t *self, const char *name)
{
    const char *path = shadow_path(self, name);
    file_remove_tree(path);
    unlink(ARENA_CONCAT(self->git.arena, path, ".lock"));
    return path;
}

void shadow_empty(const shadow_t *self, const str_list_t *spared)
{
    str_list_t names = file_list(self->git.arena, self->folder);
    LIST_EACH (name, &names)
        if (!str_list_has(spared, *name) && !text_equal(*name, SHADOW_SEEDED))
            shadow_fresh(self, *name);
}

int shadow_make_folder(const shadow_t *self, const char *path)
{
    return git_make_folder(&self->git, self->folder, path);
}

bytes_t shadow_read(const shadow_t *self, const char *path)
{
    err_t ignored;
    git_t quiet = {.arena = self->git.arena, .err = &ignored};
    bytes_t content;
    return git_read(&quiet, path, &content) == 0 ? content : (bytes_t){"", 0};
}

int shadow_write(const shadow_t *self, const char *path, const char *text)
{
    if (text_equal(shadow_read(self, path).data, text))
        return 0;
    return shadow_make_folder(self, file_parent(self->git.arena, path)) == 0
               ? file_save(path, (bytes_t){text, strlen(text)}, self->git.err)
               : -1;
}

static str_list_t find_own(const git_job_t *job)
{
    const char *checkout = job->git.folder;
    str_list_t paths = home_own_paths(job->arena, job->home, &job->git.env);
    str_list_t own = {0};
    LIST_EACH (path, &paths)
        if (file_below(checkout, *path))
            *LIST_PUSH(job->arena, &own) = file_below(checkout, *path);
    return own;
}

bool shadow_is_own(const shadow_t *self, const char *path)
{
    LIST_EACH (own, &self->own)
        if (text_equal(*own, ".") || file_below(*own, path))
            return true;
    return false;
}

/* The user's rules, and some that spare git the walk through troupe's own folders. A .gitignore can
 * overrule these, so shadow_is_own has the last word. */
static const char *exclude_rules(const shadow_t *self, const char *users)
{
    buf_t rules = {0};
    buf_puts(&rules, shadow_read(self, users).data);
    LIST_EACH (own, &self->own)
        if (!strpbrk(*own, "\\*?[\n"))
            buf_printf(&rules, "\n/%s/", *own);
    buf_putc(&rules, '\n');
    return buf_finish(&rules, self->git.arena);
}

static const char *version_of(arena_t *arena, const char *path)
{
    struct stat status;
    if (!path || stat(path, &status) != 0)
        return "none";
    return arena_printf(arena, "%ju.%jd.%ld", (uintmax_t)status.st_ino,
                        (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

static git_t private_git(const git_t *user, const char *folder)
{
    git_t git = git_with(user, "GIT_DIR", folder);
    return git_with(&git, "GIT_WORK_TREE", ".");
}

shadow_t shadow_bare(git_job_t *job, const char *folder)
{
    git_t git = private_git(&job->git, folder);
    return (shadow_t){.git = git_in(&git, folder), .folder = folder};
}

int shadow_open(shadow_t *self, git_job_t *job)
{
    arena_t *arena = job->arena;
    const git_t offline = git_offline(&job->git);
    const git_t *user = &offline;
    *self = (shadow_t){*user, private_git(user, job->shadow), job->shadow, .own = find_own(job)};

    /* Git gives a line for each answer. A path may have newlines too, so each call asks for one. */
    const char *said = GIT(user, "rev-parse", "--show-object-format", "--git-common-dir");
    const char *index =
        said ? GIT(user, "rev-parse", "--git-path", "index", "--revs-only", "HEAD") : NULL;
    if (!index)
        return -1;
    const char *last_line = strrchr(index, '\n');
    if (last_line && !text_ends(last_line, "index")) {
        self->head = last_line + 1;
        index = arena_copy(arena, index, (size_t)(last_line - index));
    }
    const char *line_end = strchr(said, '\n');
    if (!line_end)
        return err_set(user->err, "git does not say where the repository of %s is", user->folder);
    const char *format = arena_copy(arena, said, (size_t)(line_end - said));
    const char *repository = git_path(user, line_end + 1);
    const char *exclude = ARENA_CONCAT(arena, repository, "/info/exclude");
    self->user_objects = ARENA_CONCAT(arena, repository, "/objects");
    self->user_index = git_path(user, index);

    const char *excludes = GIT(user, "config", "--path", "core.excludesFile");
    if (excludes)
        self->git.config = arena_printf(arena, "core.excludesFile=%s", excludes);
    self->stamp = arena_printf(arena, "%s %s %s %s %s", version_of(arena, self->user_index),
                               version_of(arena, ARENA_CONCAT(arena, self->user_objects, "/pack")),
                               version_of(arena, exclude), version_of(arena, excludes),
                               str_list_join(&self->own, " ", arena));

    const char *config = arena_printf(arena, CONFIG_FORM, format);
    if (shadow_write(self, shadow_path(self, "HEAD"), "ref: refs/heads/none\n") != 0 ||
        shadow_write(self, shadow_path(self, "config"), config) != 0 ||
        shadow_write(self, shadow_path(self, "info/attributes"), NO_CONVERSION) != 0 ||
        shadow_write(self, shadow_path(self, "info/exclude"), exclude_rules(self, exclude)) != 0 ||
        shadow_make_folder(self, shadow_path(self, "objects/pack")) != 0)
        return -1;
    return shadow_make_folder(self, shadow_path(self, "refs"));
}

int shadow_keep(const shadow_t *self, const char *ref, const char *point)
{
    if (text_starts(shadow_read(self, shadow_path(self, ref)).data, point))
        return 0;
    /* The job has the whole folder, so a lock can only be that of a git which was cut. */
    unlink(ARENA_CONCAT(self->git.arena, shadow_path(self, ref), ".lock"));
    return GIT(&self->git, "update-ref", ref, point) ? 0 : -1;
}

/* The refs are never packed, so each is a file. */
bool shadow_forget(const shadow_t *self, const char *session)
{
    const char *refs = shadow_path(self, git_ref(&self->git, session, ""));
    bool had_any = file_exists(refs);
    file_remove_tree(refs);
    return had_any;
}

bool shadow_is_used(const shadow_t *self)
{
    return file_list(self->git.arena, shadow_path(self, "refs/troupe")).count;
}
