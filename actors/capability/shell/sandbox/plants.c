/* Finds what in a git folder would make git run a program: hooks, settings and a commondir. Git has
 * a great many settings that name a program, and gains more. So a config counts as harmless only if
 * all its settings are known to be. */
#include "actors/capability/shell/sandbox/parts.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/policy/git_files.h"
#include "proto/policy/resolve.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const harmless[] = {
    "core.@(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|symlinks|abbrev)",
    "core.@(precomposeunicode|autocrlf|safecrlf|eol|quotepath|sparsecheckout*|untrackedcache)",
    "@(user|author|committer).@(name|email)",
    "remote.*.@(fetch|push|mirror|promisor|partialclonefilter|tagopt|prune|gh-resolved|glab-*)",
    "branch.*.@(merge|rebase|description|vscode-*|gh-*|github-pr-*|gk-*)",
    "submodule.*@(active|branch|ignore|shallow)",
    "@(advice|color|extensions|index|status|pack).*",
    "@(init.defaultbranch|pull.rebase|pull.ff|push.default|push.autosetupremote|fetch.prune)",
    "@(commit.gpgsign|tag.gpgsign|gc.auto|gc.autodetach|maintenance.auto|diff.renames)",
    "@(merge.ff|merge.conflictstyle|rebase.auto*|rerere.enabled|receive.deny*)",
    "@(user.signingkey|commit.verbose|log.date|diff.algorithm|maintenance.strategy)",
    "lfs.@(repositoryformatversion|*.access)",
};

/* An address of the form HELPER::ADDRESS names a program. */
static const char addresses[] = "@(remote.*.@(url|pushurl)|submodule.*.url|branch.*.*remote)";

static bool is_harmless(arena_t *arena, const git_setting_t *setting, const char *config,
                        const bounds_t *bounds)
{
    for (size_t i = 0; i < ARRAY_COUNT(harmless); i++)
        if (fnmatch(harmless[i], setting->key, FNM_EXTMATCH) == 0)
            return true;
    if (fnmatch(addresses, setting->key, FNM_EXTMATCH) == 0)
        return !strstr(setting->value, "::") && *setting->value != '-';
    const char *worktree =
        text_equal(setting->key, "core.worktree")
            ? resolve_real(arena, file_parent(arena, config), setting->value, &(err_t){0})
            : NULL;
    return worktree && bounds_access(bounds, worktree) == ACCESS_WRITE;
}

static git_settings_t settings_of(arena_t *arena, const char *config)
{
    git_settings_t settings;
    git_settings(arena, (bytes_t){config, config ? strlen(config) : 0}, &settings);
    return settings;
}

static bool is_among(const git_setting_t *setting, const git_settings_t *settings)
{
    LIST_EACH (each, settings)
        if (text_equal(each->key, setting->key) && text_equal(each->value, setting->value))
            return true;
    return false;
}

static const char *quoted(arena_t *arena, const char *text)
{
    text = text_replace(arena, text_replace(arena, text, "\\", "\\\\"), "\"", "\\\"");
    return ARENA_CONCAT(arena, "\"", text_replace(arena, text, "\n", "\\n"), "\"");
}

static void put_setting(arena_t *arena, buf_t *text, const git_setting_t *setting)
{
    const char *first = strchr(setting->key, '.'), *last = strrchr(setting->key, '.');
    if (!first)
        return;
    buf_printf(text, "[%.*s", (int)(first - setting->key), setting->key);
    if (last > first)
        buf_printf(text, " %s",
                   quoted(arena, arena_copy(arena, first + 1, (size_t)(last - first - 1))));
    buf_printf(text, "]\n\t%s = %s\n", last + 1, quoted(arena, setting->value));
}

const char *plants_removed_from_config(arena_t *arena, const char *path, const char *old,
                                       const bounds_t *bounds)
{
    git_settings_t now = settings_of(arena, git_content(arena, path).data);
    git_settings_t before = settings_of(arena, old);
    str_list_t removed = {0};
    buf_t text = {0};
    LIST_EACH (setting, &now) {
        if (is_harmless(arena, setting, path, bounds) || is_among(setting, &before))
            put_setting(arena, &text, setting);
        else
            *LIST_PUSH(arena, &removed) = setting->key;
    }
    LIST_EACH (setting, &before)
        if (str_list_has(&removed, setting->key) && !is_among(setting, &now))
            put_setting(arena, &text, setting);
    return text.size ? buf_finish(&text, arena) : NULL;
}

bool plants_in_config(arena_t *arena, const char *path, const char *old, const bounds_t *bounds)
{
    struct stat info;
    git_settings_t settings;
    if (lstat(path, &info) != 0)
        return false;
    if (!S_ISREG(info.st_mode) || git_settings(arena, git_content(arena, path), &settings) != 0)
        return true;
    git_settings_t before = settings_of(arena, old);
    LIST_EACH (setting, &settings)
        if (!is_harmless(arena, setting, path, bounds) && !is_among(setting, &before))
            return true;
    return false;
}

/* As git makes it for a linked worktree. */
static bool is_usual_commondir(arena_t *arena, const char *folder, const char *path)
{
    const char *above = file_parent(arena, folder);
    const char *common = file_parent(arena, above);
    return text_ends(above, "/worktrees") && text_equal(git_pointer(arena, path, ""), common) &&
           file_exists(ARENA_CONCAT(arena, common, "/HEAD"));
}

str_list_t plants_in(arena_t *arena, const char *folder, const bounds_t *bounds)
{
    static const char *const configs[] = {"/config", "/config.worktree"};
    str_list_t plants = {0};
    struct stat info;
    const char *path = ARENA_CONCAT(arena, folder, "/commondir");
    if (lstat(path, &info) == 0 && !is_usual_commondir(arena, folder, path))
        *LIST_PUSH(arena, &plants) = path;
    for (size_t i = 0; i < ARRAY_COUNT(configs); i++) {
        path = ARENA_CONCAT(arena, folder, configs[i]);
        if (plants_in_config(arena, path, "", bounds))
            *LIST_PUSH(arena, &plants) = path;
    }
    path = ARENA_CONCAT(arena, folder, "/hooks");
    if (lstat(path, &info) != 0)
        return plants;
    if (S_ISLNK(info.st_mode) || access(path, R_OK) != 0) {
        *LIST_PUSH(arena, &plants) = path;
        return plants;
    }
    /* No hook has a dot in its name, as the samples do. */
    str_list_t names = file_list(arena, path);
    LIST_EACH (name, &names)
        if (!strchr(*name, '.'))
            *LIST_PUSH(arena, &plants) = ARENA_CONCAT(arena, path, "/", *name);
    return plants;
}
