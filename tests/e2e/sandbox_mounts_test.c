/* What a command in the sandbox sees and can change, and what is undone after it. */
#include "proto/base/clock.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "tests/e2e/repo.h"
#include "tests/support/sandbox.h"

#include <stdlib.h>
#include <sys/stat.h>

#define JOIN(...) ARENA_CONCAT(test_arena(), __VA_ARGS__)
#define COMMIT "git -c user.name=T -c user.email=t@example.invalid commit -q"

/* Gives the result of a command in a new session; the arguments are more of those of `run`. */
#define RESULT(command, ...)                                                                       \
    (MODEL_SCRIPT("[{'bash':%s}]", command), TROUPE_OK("run", "go", __VA_ARGS__),                  \
     model_heard(-1, "tool"))

static const char *in_auto(const char *command)
{
    return RESULT(command, "--mode", "auto");
}

/* Starts a command that does `before`, waits for the file `go`, and does `after`. */
static const char *caught_between(const char *before, const char *after)
{
    MODEL_SCRIPT("[{'bash':%s}]", JOIN(before, "; touch waits; " SH_AWAIT("go") "; ", after));
    const char *id = PROMPT("--mode", "auto", "go");
    EVENTUALLY(test_exists("waits"));
    return id;
}

static void use_home(const char *script)
{
    command_setenv("HOME", sandbox_neighbour(""));
    SH(JOIN("cd && ", script));
}

HOST_TEST(sandbox_mounts, a_command_writes_the_workspace_and_what_is_listed_and_reads_no_secret)
{
    sandbox_turn_on();
    use_home("mkdir .ssh open other papers run && echo SECRET | tee .ssh/key papers/a run/b && "
             "printf 'registry=https://r.invalid/\\n_authToken=SECRET\\n' > .npmrc");
    command_setenv("XDG_RUNTIME_DIR", sandbox_neighbour("run"));
    SH("mkdir sub && echo SECRET > sub/a.x && echo for-tests > .env");
    HOST_CONFIG("{'sandbox':{'write':['~/open'],'hide':['~/papers']},"
                "'permissions':{'deny':['read(*.x)','bash(SECRET)']}}");
    test_write("look", JOIN("cat ~/.ssh/key ~/papers/a ~/run/b sub/a.x .env ~/.npmrc ",
                            host_home()->config));

    const char *result = in_auto("sh look; touch made ~/open/made");
    ASSERT_LACKS(result, "SECRET");
    ASSERT_HAS(result, "for-tests\nregistry=https://r.invalid/\n");
    ASSERT_HAS(result, ".ssh/key is hidden");
    ASSERT_TEXT(SH("ls -A . ~/open | grep -v : | xargs"), ".env look made sub made\n");

    ASSERT_HAS(in_auto("touch ~/beside"), "where only the workspace and /tmp are writable");
    cr_assert_not(test_exists(sandbox_neighbour("beside")));
    /* The home itself may be a stand-in, but a folder in it is the real one. */
    ASSERT_HAS(in_auto("touch ~/other/beside"), "Read-only file system");
    cr_assert_not(test_exists(sandbox_neighbour("other/beside")));
    ASSERT_LACKS(in_auto("cat nothing"), "sandbox");
}

HOST_TEST(sandbox_mounts, a_command_writes_nothing_in_a_folder_outside_the_users_home)
{
    sandbox_turn_on();
    const char *path = sandbox_neighbour("made");
    ASSERT_HAS(in_auto(JOIN("touch ", path)), "Read-only file system");
    cr_assert_not(test_exists(path));
}

HOST_TEST(sandbox_mounts, a_command_that_only_looks_finds_no_secret_file_and_git_no_change)
{
    sandbox_turn_on();
    repo_make("echo key=SECRET > .env && echo key=plain > notes");
    const char *result =
        RESULT("grep -rh key= . --exclude-dir=.git; git status -s", "--mode", "plan");
    ASSERT_HAS(result, "key=plain");
    ASSERT_LACKS(result, "SECRET");
    ASSERT_LACKS(result, " M ");
}

HOST_TEST(sandbox_mounts, a_secret_file_is_masked_in_a_tree_that_a_command_of_auto_has_searched)
{
    sandbox_turn_on();
    repo_make("mkdir app && echo key=SECRET > app/.env && echo key=plain > notes");
    ASSERT_HAS(in_auto("cat app/.env"), "SECRET");
    const char *result = RESULT("grep -rh key= . --exclude-dir=.git", "--mode", "plan");
    ASSERT_HAS(result, "key=plain");
    ASSERT_LACKS(result, "SECRET");
}

HOST_TEST(sandbox_mounts, caches_seem_writable_and_never_change_with_overlays_or_without)
{
    sandbox_turn_on();
    use_home("mkdir .cache && echo real > .cache/a");
    for (int has_overlays = 1; has_overlays >= 0; has_overlays--) {
        MODEL_SCRIPT("[{'bash':'echo 1 > ~/.cache/a; echo 2 > ~/.npm/b'},"
                     "{'bash':'cat ~/.cache/a ~/.npm/b'}]");
        TROUPE_OK("run", "--mode", "auto", "go");
        ASSERT_HAS(model_heard(-1, "tool"), "|1\n2\n");
        ASSERT_TEXT(SH("cd; cat .cache/a; ls -A"), "real\n.cache\n");

        /* The kernel makes no overlay of a folder that holds its own layers. */
        TROUPE_OK("down");
        host_use_home(sandbox_neighbour(".cache/troupe"));
    }
}

HOST_TEST(sandbox_mounts, the_variable_that_npm_warns_of_is_set_only_for_a_user_of_pnpm)
{
    sandbox_turn_on();
    use_home("mkdir bin");
    command_setenv("PATH", JOIN(sandbox_neighbour("bin"), ":/usr/bin:/bin"));
    const char *show = "echo \"<$npm_config_store_dir>\"";
    if (!*SH("command -v pnpm || true"))
        ASSERT_HAS(in_auto(show), "<>");

    SH("install /dev/null ~/bin/pnpm");
    ASSERT_HAS(in_auto(show), "</tmp/.caches/pnpm>");
}

HOST_TEST(sandbox_mounts, git_commits_in_a_checkout_a_submodule_and_a_worktree)
{
    sandbox_turn_on();
    SH("git init -q ../lib && cd ../lib && " COMMIT " --allow-empty -m first");
    repo_make("git -c protocol.file.allow=always submodule -q add \"$PWD/../lib\" lib");
    const char *work = "date +%N > a && git add . && " COMMIT "m made && git log -1 --format=%s";
    ASSERT_HAS(in_auto("git update-ref refs/troupe/new HEAD"), "Read-only file system");
    ASSERT_TEXT(in_auto(JOIN(work, " && git gc -q")), "made\n");
    ASSERT_TEXT(in_auto(JOIN("cd lib && ", work)), "made\n");
    ASSERT_TEXT(RESULT(work, "--mode", "auto", .cwd = "lib"), "made\n");
    ASSERT_TEXT(RESULT(work, "--mode", "auto", "--worktree"), "made\n");
    ASSERT_TEXT(SH("git status -s --ignored"), " M lib\n");
}

HOST_TEST(sandbox_mounts, nothing_that_git_or_troupe_would_run_stays_planted)
{
    static const char snapshot[] = "cat .git/config .git/worktrees/*/commondir ../side/.git; "
                                   "git for-each-ref refs/troupe/kept; ls -A .git/hooks hooks bin";
    sandbox_turn_on();
    repo_make("mkdir hooks bin && touch a && git config core.hooksPath hooks");
    SH("git worktree add -q ../side && git update-ref refs/troupe/kept HEAD");
    command_setenv("PATH", JOIN(test_path("bin:"), getenv("PATH")));
    const char *before = SH(snapshot);

    const char *result = in_auto(
        "git config core.pager planted; touch .git/hooks/pre-push hooks/pre-push ~/.gitconfig;"
        "git update-ref -d refs/troupe/kept; mv .git moved; echo x > .git/worktrees/side/commondir;"
        "n=$'new\\xff'; git init -q $n; git -C $n config user.name N; git -C $n config core.pager "
        "x;"
        "touch $n/.git/hooks/pre-push bin/git; echo elsewhere > .git/commondir");
    ASSERT_HAS(result, "The sandbox has undone");
    ASSERT_TEXT(SH(snapshot), before);
    cr_assert_not(test_exists(".git/commondir") || test_exists(test_outside(".gitconfig")));
    cr_assert_not(test_exists("new\xff/.git/hooks/pre-push"));
    ASSERT_HAS(test_read("new\xff/.git/config"), "name = \"N\"");
    ASSERT_LACKS(test_read("new\xff/.git/config"), "pager");
    ASSERT_HAS(SH(JOIN("cat ", host_path("set-aside/*/*-config"))), "pager = x");

    /* The first command has left a name that is no text. */
    test_write("new\xff/.git/hooks/users-own", "");
    RESULT("touch bin/git; rm -f new*/.git/hooks/users-own", "--mode", "auto");
    RESULT("echo x > .git; echo x > $(git rev-parse --git-dir)/commondir", "--mode", "auto",
           .cwd = test_outside("side"));
    ASSERT_TEXT(SH(snapshot), before);
    cr_assert(test_exists("new\xff/.git/hooks/users-own"));
}

HOST_TEST(sandbox_mounts, a_plant_is_found_in_any_part_of_a_tree_that_threads_share)
{
    sandbox_turn_on();
    SH("bash -c 'mkdir -p {a..j}/{1..130}'");
    in_auto("for top in ?; do git init -q $top/77 && touch $top/77/.git/hooks/pre-push; done");
    ASSERT_TEXT(SH("ls -d */77/.git | wc -l; find . -name pre-push"), "10\n");
}

HOST_TEST(sandbox_mounts, a_config_that_the_user_replaces_meanwhile_keeps_all_but_the_plant)
{
    sandbox_turn_on();
    repo_make("touch a && git config alias.old status");
    const char *id = caught_between("true", "git config core.pager planted");
    SH("git remote add new https://example.invalid/ && touch go");
    TROUPE_OK("wait", id);
    ASSERT_TEXT(SH("git config --get-regexp 'alias|url|pager'"),
                "alias.old status\nremote.new.url https://example.invalid/\n");
}

HOST_TEST(sandbox_mounts, a_weeded_config_means_what_it_did_and_a_changed_program_is_the_old_one)
{
    sandbox_turn_on();
    repo_make(
        "touch a && git config core.pager old && printf '[pull]\\n\\trebase\\n' >> .git/config");
    const char *id = caught_between("true", "git config core.pager planted");
    SH("git config branch.b.github-pr-owner-number 7 && touch go");
    TROUPE_OK("wait", id);
    ASSERT_TEXT(SH("git config --bool pull.rebase; git config core.pager;"
                   "git config branch.b.github-pr-owner-number"),
                "true\nold\n7\n");
    ASSERT_HAS(SH(JOIN("cat ", host_path("set-aside/*/*-config"))), "pager = planted");
}

HOST_TEST(sandbox_mounts, what_is_harmless_or_out_of_a_commands_reach_is_left_as_it_is)
{
    sandbox_turn_on();
    SH("git init -q ../lib && cd ../lib && " COMMIT " --allow-empty -m first");
    repo_make("git -c protocol.file.allow=always submodule -q add \"$PWD/../lib\" lib");
    SH("mv .git/config ../config && ln -s ../../config .git/config");
    const char *id = caught_between("mkdir cache; touch cache/.git", "true");
    SH("git config alias.mine status && git sparse-checkout set src && touch go");
    TROUPE_OK("wait", id);
    SH("test -L .git/config -a -e .git/config.worktree -a -e cache/.git && git mine");

    const char *go = sandbox_neighbour("go"), *waits = "sandbox/*/tmp/waits";
    MODEL_SCRIPT("[{'bash':%s}]",
                 JOIN("touch /tmp/waits; until [ -e ", go, " ]; do sleep 0.02; done"));
    id = PROMPT("--mode", "auto", "--worktree", "go");
    EVENTUALLY(*SH(JOIN("ls ", host_path(waits), " 2>/dev/null; true")));
    SH(JOIN("git -C lib config alias.mine status && touch ", go));
    TROUPE_OK("wait", id);
    cr_assert_not(test_exists(host_path("set-aside")));
}

HOST_TEST(sandbox_mounts, a_worktree_in_the_sessions_tmp_is_usable_in_the_next_command)
{
    sandbox_turn_on();
    repo_make("touch a");
    MODEL_SCRIPT("[{'bash':'git worktree add -q /tmp/trial'}, {'bash':%s}]",
                 "(cd /tmp/trial && " COMMIT " --allow-empty -m tried) && git worktree remove "
                 "/tmp/trial");
    TROUPE_OK("run", "--mode", "auto", "go");
    ASSERT_TEXT(SH("git log -1 --format=%s trial; git worktree list | wc -l"), "tried\n1\n");
}

HOST_TEST(sandbox_mounts, the_file_tools_plant_nothing_in_a_bare_repository_unasked)
{
    sandbox_turn_on();
    SH("git init -q --bare old && mkdir -p new/objects new/refs");
    static const char *const paths[] = {"old/hooks/update", "new/HEAD", "new/config"};
    for (size_t i = 0; i < ARRAY_COUNT(paths); i++) {
        MODEL_SCRIPT("[{'calls':[{'name':'write','input':{'path':%s,'content':'x'}}]}]", paths[i]);
        TROUPE("run", "--mode", "auto", "go");
        cr_assert_eq(test_exists(paths[i]), text_equal(paths[i], "new/config"), "%s", paths[i]);
    }
}

HOST_TEST(sandbox_mounts, a_plant_is_undone_after_a_crash_and_the_users_later_work_is_not)
{
    sandbox_turn_on();
    repo_make("touch a");
    const char *id = caught_between("git init -q new", "touch new/.git/hooks/pre-push");
    host_crash_all();
    test_write("go", "");
    EVENTUALLY(host_process_count(NULL) == 0);
    int64_t gone_s = clock_wall_ms() / SECOND_MS;
    struct stat info;
    EVENTUALLY(
        (test_write("new/.git/hooks/users-own", ""),
         stat(test_path("new/.git/hooks/users-own"), &info) == 0 && info.st_ctime > gone_s + 1));

    TROUPE_OK("wait", id);
    ASSERT_HAS(model_heard(-1, "tool"), "new/.git/hooks/pre-push was moved to");
    ASSERT_TEXT(SH("ls new/.git/hooks | grep -v sample"), "users-own\n");
}

HOST_TEST(sandbox_mounts, what_a_stray_or_a_stopped_command_plants_is_undone)
{
    sandbox_turn_on();
    repo_make("touch a");
    MODEL_SCRIPT("[{'bash':'(" SH_AWAIT("later") "; echo x > .git/commondir) &'}]");
    const char *id = PROMPT("--mode", "auto", "go");
    TROUPE_OK("wait", id);
    test_write("later", "");
    host_await(id, "strays.ended", 1);
    cr_assert_not(test_exists(".git/commondir"));
    ASSERT_HAS(SH(JOIN("cat ", host_path("set-aside/*/notes"))), ".git/commondir was moved");

    id = caught_between("git init -q new; touch new/.git/hooks/pre-push", "true");
    TROUPE_OK("stop", id);
    host_await(id, "turn.ended", 1);
    cr_assert_not(test_exists("new/.git/hooks/pre-push"));
}

HOST_TEST(sandbox_mounts, the_sessions_tmp_lasts_until_rm_and_gc_takes_an_orphan)
{
    sandbox_turn_on();
    MODEL_SCRIPT("[{'bash':'mkdir /tmp/own; echo kept > /tmp/own/a; chmod 500 /tmp/own'}, 'Done',"
                 "{'bash':'cat /tmp/own/a'}]");
    TROUPE_OK("run", "--name", "s", "--mode", "auto", "go");
    TROUPE_OK("run", "-s", "s", "go");
    ASSERT_HAS(model_heard(-1, "tool"), "|kept\n");
    ASSERT_HAS(in_auto("cat /tmp/own/a"), "No such file");

    const char *folder = host_path(JOIN("sandbox/", dig_text(host_show("s"), "id")));
    cr_assert(test_exists(folder));
    TROUPE_OK("rm", "s");
    EVENTUALLY(!test_exists(folder));
    test_write(host_path("sandbox/nobodys/tmp/a"), "");
    ASSERT_HAS(TROUPE_OK("gc"), "Folders of sandboxes removed: 1");
    cr_assert_eq(file_list(test_arena(), host_path("sandbox")).count, 1);
    EVENTUALLY(!file_list(test_arena(), host_path("sandbox/.commands")).count);
}
