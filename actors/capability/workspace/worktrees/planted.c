#include "actors/capability/workspace/worktrees/planted.h"

#include "proto/base/text.h"
#include "proto/os/file.h"

#include <fnmatch.h>
#include <fts.h>
#include <string.h>

enum { SHOWN_SIZE_MAX = 200 };

#define WORD_ENDS " \t\n\"'`;&|<>(){}="

int planted_check_commondir(const git_t *user)
{
    const char *path = git_path(user, ".git/commondir");
    if (!user->untrusted.count || !file_exists(path))
        return 0;
    return err_set(user->err,
                   "%s makes git take its config from elsewhere, and a command may have put it "
                   "there; remove it, and try again",
                   path);
}

/* Git writes through a link at a ref, at a ref's log, and at a file such as COMMIT_EDITMSG. Links
 * elsewhere, as at hooks, are often the user's own. */
static bool is_written(const char *name)
{
    return fnmatch("?(worktrees|worktrees/*([!/])|?(worktrees/*([!/])/)@(@(refs|logs)?(/*)|"
                   "+([A-Z_])|index|packed-refs|troupe-merge?(/!(files|*/*))))",
                   name, FNM_EXTMATCH) == 0;
}

int planted_check_links(const git_t *git, const char *git_dir)
{
    if (!git->untrusted.count)
        return 0;
    FTS *walk = fts_open((char *[]){(char *)git_dir, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!walk)
        return err_errno(git->err, "cannot read %s", git_dir);
    int result = 0;
    for (FTSENT *entry; result == 0 && (entry = fts_read(walk));) {
        int kind = entry->fts_info;
        if (entry->fts_level > FTS_ROOTLEVEL && !is_written(file_below(git_dir, entry->fts_path)))
            fts_set(walk, entry, FTS_SKIP);
        else if (kind == FTS_SL || kind == FTS_SLNONE || kind == FTS_DEFAULT)
            result = err_set(git->err,
                             "%s is a link or a special file, through which git would write, and a "
                             "command may have put it there; remove it, and try again",
                             entry->fts_path);
    }
    fts_close(walk);
    return result;
}

/* Each is a key, a newline and a value. */
static int list_filters(const git_t *git, str_list_t *filters)
{
    str_list_t settings = {0};
    if (GIT_NAMES(git, &settings, "config", "--list", "-z") != 0)
        return -1;
    LIST_EACH (setting, &settings)
        if (fnmatch("filter.*.@(clean|smudge|process)\n*", *setting, FNM_EXTMATCH) == 0)
            *LIST_PUSH(git->arena, filters) = *setting;
    return 0;
}

int planted_check_filters(const git_t *outer, const git_t *inner)
{
    str_list_t known = {0};
    str_list_t filters = {0};
    if (!outer->untrusted.count)
        return 0;
    if (list_filters(outer, &known) != 0 || list_filters(inner, &filters) != 0)
        return -1;
    LIST_EACH (filter, &filters) {
        if (str_list_has(&known, *filter))
            continue;
        const char *key = arena_copy(outer->arena, *filter, strcspn(*filter, "\n"));
        return err_set(outer->err,
                       "the submodule %s sets %s, a program that git would run outside the "
                       "sandbox; take that out of its config, and try again",
                       inner->folder, text_line(outer->arena, key, SHOWN_SIZE_MAX));
    }
    return 0;
}

/* Whether the worktree's version of a file of the user's is one that a command has written. A file
 * that is only in its index would be in a merge too. */
static bool is_rewritten(const git_t *user, const git_t *own, const char *base, const char *name)
{
    arena_t *arena = own->arena;
    bytes_t users, made, first;
    if (git_read(user, git_path(user, name), &users) != 0 ||
        (git_read(own, git_path(own, name), &made) != 0 &&
         git_bytes(own, GIT_ARGS("cat-file", "blob", ARENA_CONCAT(arena, ":", name)), &made) != 0))
        return false;
    return !bytes_equal(made, users) &&
           !(base &&
             git_bytes(own, GIT_ARGS("cat-file", "blob", ARENA_CONCAT(arena, base, ":", name)),
                       &first) == 0 &&
             bytes_equal(made, first));
}

int planted_check_scripts(const git_t *user, const git_t *own, const char *base)
{
    arena_t *arena = own->arena;
    str_list_t filters = {0};
    if (own->untrusted.count && list_filters(own, &filters) != 0)
        return -1;
    LIST_EACH (filter, &filters) {
        char *rest = arena_strdup(arena, *filter);
        const char *key = strsep(&rest, "\n");
        for (const char *word; (word = strsep(&rest, WORD_ENDS));) {
            /* What follows a slash may be in the checkout too, as in "$PWD"/filter. */
            const char *name = ARENA_CONCAT(arena, "./", word);
            if (is_rewritten(user, own, base, name))
                return err_set(
                    own->err,
                    "the session has changed %s, which git would run outside the sandbox "
                    "for your %s; read it in %s, and then copy it to your checkout or "
                    "change it back, and try again",
                    word, text_line(arena, key, SHOWN_SIZE_MAX), own->folder);
        }
    }
    return 0;
}
