#include "tests/soak/round.h"

#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "store/process/proctree.h"
#include "tests/soak/model.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SETTLE_MS = 15000, LOOK_MS_MAX = 400 };

static void make_empty(const char *folder)
{
    err_t err;
    file_remove_tree(folder);
    EXPECT(file_make_folder(folder, 0700, &err) == 0, "%s", err.text);
}

const char *round_make_repository(const char *name)
{
    const char *folder = IN_FOLDER("work/", name);
    make_empty(folder);
    rig_append(TEXT("%s/.gitignore", folder), "ignored\n");
    GIT(folder, "init", "--quiet", "--initial-branch=main", "--template=");
    GIT(folder, "add", ".");
    GIT(folder, "commit", "--quiet", "--message=Begin");
    return folder;
}

void round_begin(void)
{
    make_empty(IN_FOLDER("effects"));
    make_empty(IN_FOLDER("work"));
    round_make_repository("project");
    TROUPE("up");
}

/* A file at or below this path that has the text, or NULL. */
static const char *find_text(const char *path, const char *text)
{
    struct stat status;
    bytes_t content;
    if (lstat(path, &status) == 0 && S_ISREG(status.st_mode) &&
        file_read(rig.arena, path, (size_t)status.st_size + MIB, &content, &(err_t){0}) == 0)
        return memmem(content.data, content.size, text, strlen(text)) ? path : NULL;
    const char *found = NULL;
    str_list_t names = file_list(rig.arena, path);
    for (size_t i = 0; i < names.count && !found; i++)
        found = find_text(TEXT("%s/%s", path, names.items[i]), text);
    return found;
}

/* The first thing that is not yet as it should be with no session, or NULL. */
static const char *find_leftover(void)
{
    const char *heard = rig_read(IN_FOLDER("effects/plugin.jsonl"));
    str_list_t deleted = rig_lines(rig_read(ROUND_DELETED));
    LIST_EACH (session, &deleted)
        if (!strstr(heard, *session))
            return TEXT("the plugin has not heard that %s was deleted", *session);

    arena_t *arena = rig.arena;
    const home_t *home = &rig.home;
    const char *const folders[] = {
        home_worktree(arena, home, NULL), home_trial(arena, home, NULL),
        home_output(arena, home, NULL),   home_sandbox(arena, home, NULL),
        home_vault(arena, home),          home_keepers(arena, home)};
    for (size_t i = 0; i < ARRAY_COUNT(folders); i++) {
        str_list_t names = file_list(arena, folders[i]);
        if (names.count)
            return TEXT("%s still has %s", folders[i], str_list_join(&names, " ", arena));
    }
    /* An empty folder among the restore points is only the lock of a repository. */
    const char *points = home_points(arena, home);
    str_list_t checkouts = file_list(arena, points);
    LIST_EACH (checkout, &checkouts)
        if (file_list(arena, TEXT("%s/%s", points, *checkout)).count)
            return TEXT("%s still has %s", points, *checkout);
    const char *refs = GIT(ROUND_PROJECT, "for-each-ref", "--format=%(refname)");
    if (!text_equal(refs, "refs/heads/main\n"))
        return TEXT("the project still has these refs:\n%s", refs);
    const char *worktrees = GIT(ROUND_PROJECT, "worktree", "list");
    if (rig_count(worktrees, "\n") > 1)
        return TEXT("the project still has these worktrees:\n%s", worktrees);
    const char *events = TROUPE("log", "--all");
    if (*events)
        return TEXT("the log still has:\n%s", events);
    const char *file = find_text(rig.home.folder, MODEL_SCRIPT);
    return file ? TEXT("%s still has the text of a prompt", file) : NULL;
}

static void check_project(void)
{
    const char *project = ROUND_PROJECT;
    GIT(project, "fsck", "--strict", "--no-dangling");
    const char *changes = GIT(project, "status", "--porcelain", "--ignored");
    EXPECT(!*changes, "the project's checkout differs from its branch:\n%s", changes);
    str_list_t files = file_list(rig.arena, project), merged = rig_lines(rig_read(ROUND_MERGED));
    LIST_EACH (file, &merged)
        EXPECT(text_equal(rig_read(TEXT("%s/%s", project, *file)), "x\n"),
               "%s was merged, and the project has lost it", *file);
    LIST_EACH (file, &files)
        EXPECT(str_list_has(&merged, *file), "the project has %s, which was not merged", *file);
    str_list_t names = file_list(rig.arena, TEXT("%s/.git", project));
    LIST_EACH (name, &names)
        EXPECT(!text_ends(*name, ".lock") && !text_starts(*name, "MERGE_"),
               "the project's .git still has %s", *name);
}

static void check_stores(void)
{
    const char *printed = rig_try(WORDS("doctor", "--json")).output.data;
    json_object *findings = json_get(rig_parse(printed), "findings");
    bool has_checked = false;
    for (size_t i = 0; i < json_count(findings); i++) {
        json_object *finding = json_at(findings, i);
        if (!text_equal(json_str(finding, "check"), "stores"))
            continue;
        EXPECT(text_equal(json_str(finding, "verdict"), "ok"), "`doctor` says: %s",
               json_str(finding, "text"));
        has_checked = true;
    }
    EXPECT(has_checked, "`doctor` says nothing of the stores: %s", printed);
}

/* A process that fails by itself is replaced like one that was killed, so only its log tells. */
static void check_logs(void)
{
    const char *folder = file_parent(rig.arena, home_log(rig.arena, &rig.home, "any"));
    str_list_t names = file_list(rig.arena, folder);
    EXPECT(names.count, "%s has no logs", folder);
    LIST_EACH (name, &names) {
        str_list_t lines = rig_lines(rig_read(TEXT("%s/%s", folder, *name)));
        LIST_EACH (line, &lines)
            for (const char *const *sign = WORDS("has died of a signal", "has been silent",
                                                 "Assertion", "Sanitizer", "runtime error");
                 *sign; sign++)
                EXPECT(!strstr(*line, *sign), "logs/%s says: %s", *name, *line);
    }
}

static void check_processes(void)
{
    size_t count = 0;
    tree_member_t *members = arena_adopt(rig.arena, tree_descendants(rig.first, &count), free);
    for (size_t i = 0; i < count; i++) {
        pid_t pid = members[i].pid;
        bytes_t line; /* which is empty once a process has exited */
        if (pid != getpid() && pid != rig.model && pid != rig.web &&
            file_read(rig.arena, TEXT("/proc/%d/cmdline", pid), MIB, &line, &(err_t){0}) == 0)
            EXPECT(!line.size, "`down` has left %d: %s", pid, line.data);
    }
}

/* `gc` empties the logs, and exits 1 if a session that has just been deleted cannot go yet. */
void round_collect(void)
{
    check_logs();
    captured_t result = rig_try(WORDS("gc"));
    if (result.exit != 0 && !strstr(result.errors, "Kept: "))
        TROUPE("gc");
}

void round_audit(void)
{
    const char *sessions = TROUPE("ls", "--json");
    EXPECT(!json_count(rig_parse(sessions)), "these sessions were not deleted: %s", sessions);
    for (int64_t deadline_ms = clock_steady_ms() + SETTLE_MS;; rig_pause(LOOK_MS_MAX)) {
        round_collect();
        const char *leftover = find_leftover();
        if (!leftover)
            break;
        EXPECT(clock_steady_ms() < deadline_ms, "after `gc`, %s", leftover);
    }
    check_project();
    TROUPE("down");
    check_processes();
    check_stores();
    check_logs();
}
