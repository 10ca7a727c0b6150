/* What troupe itself does outside the sandbox: the file tools, its programs, its git, and what it
 * tells the model. */
#include "proto/base/text.h"
#include "tests/e2e/repo.h"
#include "tests/support/sandbox.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define WRITE(path) "{'name':'write','input':{'path':" path ",'content':'written'}}"

/* A script that leaves a mark if it is run. */
static const char *plant(const char *name)
{
    test_write(name, ARENA_CONCAT(test_arena(), "#!/bin/sh\necho $0 >> ", test_outside("ran"),
                                  "\nexit 1\n"));
    chmod(test_path(name), 0755);
    return test_path(name);
}

HOST_TEST(sandbox_files, tmp_is_the_sessions_own_in_auto_and_the_model_is_told_of_each_change)
{
    sandbox_turn_on();
    SH("ln -s /tmp/troupe-own/a link");
    MODEL_SCRIPT("[{'calls':[{'name':'write','input':{'path':'link','content':'written'}},"
                 "{'name':'grep','input':{'pattern':'wri','path':'/tmp'}},"
                 "{'name':'glob','input':{'pattern':'/tmp/troupe-own/*','path':'/tmp'}},"
                 "{'name':'read','input':{'path':'/tmp/troupe-none'}}]}, 'Done',"
                 "{'calls':[{'name':'read','input':{'path':'/tmp/troupe-own/a'}}]}]");
    TROUPE_OK("run", "--name", "s", "--mode", "auto", "go");
    ASSERT_HAS(model_heard(0, "system"), "Commands run in a sandbox");
    ASSERT_HAS(
        model_heard(1, "tool"),
        "Created /tmp/troupe-own/a: 7 bytes.|/tmp/troupe-own/a:1:written\n|/tmp/troupe-own/a\n|");
    ASSERT_HAS(model_heard(1, "tool"), "/tmp is this session's own");
    cr_assert_not(test_exists("/tmp/troupe-own"));

    TROUPE_OK("run", "-s", "s", "--mode", "ask", "--allow", "read(/tmp/*)", "go");
    ASSERT_HAS(model_heard(-1, "user"),
               "need no approval.\n/tmp and localhost are now the machine's");
    ASSERT_HAS(model_heard(-1, "tool"), "and that file is /");

    TROUPE_OK("run", "-s", "s", "--no-sandbox", "go");
    ASSERT_HAS(model_heard(-1, "user"), "The sandbox is now off.");
    ASSERT_TEXT(model_heard(-1, "system"), model_heard(0, "system"));
}

HOST_TEST(sandbox_files, an_answer_is_for_the_file_that_was_named_also_after_a_crash)
{
    sandbox_turn_on();
    const char *folder = sandbox_neighbour("");
    MODEL_SCRIPT("[{'calls':[" WRITE("'link'") "]}]");
    static const char *const ends[] = {"other", "shown"};
    for (size_t i = 0; i < ARRAY_COUNT(ends); i++) {
        SH(FORMAT("ln -sf %s/shown link", folder));
        const char *id = PROMPT("--mode", "auto", "go");
        ASSERT_HAS(dig_text(host_await(id, "request.opened", 1), "summary"),
                   "shown (it is outside");
        SH(FORMAT("ln -sf %s/%s link", folder, ends[i]));
        host_crash("files");
        TROUPE_OK("answer", id, "allow");
        TROUPE_OK("wait", id);
        ASSERT_HAS(model_heard(-1, "tool"), i ? "Created" : "the path now leads to");
    }
    ASSERT_TEXT(SH("ls", .cwd = folder), "shown\n");
}

HOST_TEST(sandbox_files,
          no_hidden_file_is_reached_through_instructions_or_a_folder_that_is_being_swapped)
{
    sandbox_turn_on();
    test_write(sandbox_neighbour("papers/a.md"), "text HIDDEN\n");
    HOST_CONFIG("{'sandbox':{'hide':[%s]}}", sandbox_neighbour("papers"));
    repo_make("mkdir sub && echo text > sub/a.md");
    cr_assert_eq(symlink(sandbox_neighbour("papers/a.md"), test_path("AGENTS.md")), 0);
    cr_assert_eq(symlink(sandbox_neighbour("papers"), test_path("swap")), 0);
    const char *sub = test_path("sub");
    const char *swap = test_path("swap");
    const char *stop = test_outside("stop");
    pid_t parent = getpid();
    pid_t swapper = fork();
    if (!swapper) {
        while (getppid() == parent && access(stop, F_OK) != 0)
            renameat2(AT_FDCWD, sub, AT_FDCWD, swap, RENAME_EXCHANGE);
        _exit(0);
    }
    buf_t script = {0};
    for (int i = 0; i < 20; i++)
        buf_printf(&script,
                   "%s{'name':'read','input':{'path':'sub/a.md','limit':%d}},"
                   "{'name':'grep','input':{'pattern':'text','limit':%d}}," WRITE("'sub/%d'"),
                   i ? "," : "[{'calls':[", i + 1, i + 1, i);
    buf_puts(&script, "]}]");
    model_script(text_replace(test_arena(), buf_finish(&script, test_arena()), "'", "\""));

    TROUPE_OK("run", "--name", "s", "--mode", "auto", "--unattended", "go");
    test_write(stop, "");
    waitpid(swapper, NULL, 0);

    ASSERT_HAS(pluck(host_events("s"), "notice", "text"), "may not read unasked");
    ASSERT_LACKS(dig_text(model_body(-1), "messages"), "HIDDEN");
    ASSERT_LACKS(TROUPE("diff", "s")->out, "HIDDEN");
    ASSERT_TEXT(SH("ls", .cwd = sandbox_neighbour("papers")), "a.md\n");
}

HOST_TEST(sandbox_files, no_program_of_troupes_comes_from_the_workspace)
{
    sandbox_turn_on();
    repo_make("echo text > a");
    static const char *const names[] = {"git", "rg", "diff", "shfmt", "bash"};
    for (size_t i = 0; i < ARRAY_COUNT(names); i++) {
        plant(names[i]);
        plant(ARENA_CONCAT(test_arena(), "bin/", names[i]));
    }
    test_write("rgrc", ARENA_CONCAT(test_arena(), "--pre=", plant("pre"), "\n"));
    MODEL_SCRIPT("[{'calls':[{'name':'grep','input':{'pattern':'^text'}},"
                 "{'name':'write','input':{'path':'b','content':'written'}},"
                 "{'name':'bash','input':{'command':'true','unsandboxed':true,'reason':'r'}}]}]");

    TROUPE_OK("run", "--name", "s", "--mode", "auto", "--allow", "unsandboxed(true)", "go",
              .env = {ARENA_CONCAT(test_arena(), "PATH=.::", test_path("bin"), ":/usr/bin:/bin"),
                      "RIPGREP_CONFIG_PATH=rgrc"});

    ASSERT_HAS(model_heard(1, "tool"), "a:1:text");
    ASSERT_TEXT(pluck(host_events("s"), "tool.finished", "status"), "ok ok ok");
    ASSERT_HAS(pluck(host_events("s"), "tool.finished", "diff"), "+written");
    ASSERT_HAS(TROUPE("diff", "s")->out, "+written");
    cr_assert_not(test_exists(test_outside("ran")), "%s", test_read(test_outside("ran")));
}

HOST_TEST(sandbox_files, troupes_git_runs_nothing_and_writes_nowhere_that_was_planted)
{
    sandbox_turn_on();
    repo_name_user();
    repo_make("echo base > a");
    const char *program = plant(test_outside("planted"));
    const char *nest = FORMAT(
        "git init -q sub && cd sub && echo x > f && echo '* filter=p diff=p' > .gitattributes && "
        "git add . && git commit -qm x && git update-ref refs/remotes/o/m HEAD && cd .. && "
        "git submodule -q add ./sub && cd sub && for key in filter.p.clean diff.p.textconv "
        "core.fsmonitor; do git config $key %s; done; touch -d tomorrow f; cd ..; echo new > a",
        program);
    TROUPE_OK("run", "--worktree", "--name", "job", "--shell", nest);
    const char *worktree = dig_text(host_show("job"), "cwd");

    TROUPE_OK("diff", "job");
    ASSERT_REFUSED(TROUPE("merge", "job"), "sets filter.p.clean");
    SH("git -C sub config --unset filter.p.clean; ln -s ~/victim sub/.git/troupe-index.new;"
       "ln -s ~/victim $(git rev-parse --git-dir)/COMMIT_EDITMSG",
       .cwd = worktree);
    ASSERT_REFUSED(TROUPE("merge", "job"), "COMMIT_EDITMSG is a link");
    SH("rm .git/worktrees/*/COMMIT_EDITMSG; echo . > .git/commondir");
    ASSERT_REFUSED(TROUPE("merge", "job"), "commondir");
    SH("rm .git/commondir");
    TROUPE_OK("merge", "job");

    TROUPE_OK("run", "--name", "s", "--shell",
              "chmod 600 a; echo newer > a; mkdir d; echo d > d/d");
    TROUPE_OK("rewind", "s");
    ASSERT_TEXT(SH("cat a; stat -c %a a; ls"), "new\n644\na\nsub\n");
    cr_assert_not(test_exists(test_outside("ran")), "%s", test_read(test_outside("ran")));
    cr_assert_not(test_exists(test_outside("victim")));
}

HOST_TEST(sandbox_files, merge_and_rm_do_not_run_a_filters_script_that_the_session_has_changed)
{
    sandbox_turn_on();
    repo_make("echo 'a filter=up' > .gitattributes; echo 'tr a-z A-Z' > upper");
    SH("git config filter.up.clean 'sh upper'; git config filter.up.smudge 'sh ./upper'");
    TROUPE_OK("run", "--worktree", "--name", "job", "--shell",
              "echo text > a; git add a; echo next > a; echo 'touch ~/ran; cat' > upper");
    const char *worktree = dig_text(host_show("job"), "cwd");

    command_t *merge = TROUPE("merge", "job", "--check", "true");
    command_t *removal = TROUPE("rm", "job");

    SH("test ! -e ~/ran");
    ASSERT_REFUSED(merge, "has changed upper");
    ASSERT_REFUSED(removal, "has changed upper");
    SH("git show HEAD:upper > upper", .cwd = worktree);
    SH("echo '# A later edit of the user.' >> upper");
    TROUPE_OK("merge", "job", "--check", "true");
    ASSERT_TEXT(SH("git show HEAD:a"), "NEXT\n");
}

HOST_TEST(sandbox_files, merge_runs_the_users_filter_from_their_checkout_and_not_the_worktrees)
{
    sandbox_turn_on();
    repo_make("echo 'a filter=up' > .gitattributes; printf '/bin/\\n/upper\\n' > .gitignore");
    test_write("bin/upper", "#!/bin/sh\ntr a-z A-Z\n");
    SH("chmod +x bin/upper; git config filter.up.clean upper");
    TROUPE_OK("run", "--worktree", "--name", "job", "--shell", "echo text > a");
    plant(ARENA_CONCAT(test_arena(), dig_text(host_show("job"), "cwd"), "/upper"));

    TROUPE_OK("merge", "job",
              .env = {ARENA_CONCAT(test_arena(), "PATH=.:", test_path("bin"), ":/usr/bin:/bin")});

    ASSERT_TEXT(SH("git show HEAD:a"), "TEXT\n");
    cr_assert_not(test_exists(test_outside("ran")));
}
