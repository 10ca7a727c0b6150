/* G34: rewinds, of the files and of the conversation. */
#include "tests/e2e/repo.h"

#include <sys/stat.h>

#define ODD_FILES                                                                                  \
    "git config core.autocrlf true && git config core.fileMode false && "                          \
    "git config core.protectNTFS false && git config core.safecrlf false && echo '* text=auto "    \
    "ident' > .gitattributes && "                                                                  \
    "printf 'a\\r\\nb\\n$Id$\\n' > mixed && printf 'unix\\n' > lf && printf '\\0\\1\\377' > bin "  \
    "&& "                                                                                          \
    "echo 1 > 'a b\n\"c\"' && echo 2 > ./-rf && echo 3 > ':(top)*' && echo 4 > 'git~1' && "        \
    "echo 5 > $(printf 'caf\\351') && : > empty && ln -s lf link && ln -s nowhere dangling && "    \
    "echo 6 > run && chmod 755 run && echo 7 > secret && chmod 600 secret && echo 8 > sealed && "  \
    "chmod 444 sealed && mkdir -p deep/er linked && echo 9 > deep/er/f && echo 10 > linked/f && "  \
    "echo 11 > plain"

#define HAVOC                                                                                      \
    "rm -f ./-rf :* a\\ * caf* git~1 bin link dangling empty sealed plain; echo x >> mixed; "      \
    "echo x >> lf; chmod 644 run; echo x > secret; chmod 640 secret .gitattributes; "              \
    "rm -r deep linked; echo x > deep; echo x > link; ln -s ../outside linked; "                   \
    "mkdir -p plain/sub; echo x > plain/sub/f"

HOST_TEST(rewind, g34_odd_names_links_modes_and_bytes_come_back_exactly)
{
    repo_make(ODD_FILES);
    test_write("../outside/f", "not its business\n");
    const char *before = repo_files();
    const char *id = repo_session(HAVOC);
    const char *after = repo_files();

    TROUPE_OK("rewind", id);
    ASSERT_TEXT(repo_files(), before);
    TROUPE_OK("rewind", id, "--undo");
    ASSERT_TEXT(repo_files(), after);
    ASSERT_TEXT(test_read("../outside/f"), "not its business\n");
}

HOST_TEST(rewind, g34_a_preview_and_a_refusal_change_nothing)
{
    repo_make("echo old > notes");
    const char *id = PROMPT("--shell", ("echo new > notes; " SH_AWAIT("../go")));
    ASSERT_REFUSED(TROUPE("rewind", id), "turn 1 has not ended");
    test_write("../go", "");
    ASSERT_EXIT(TROUPE("wait", id), 0);
    const char *revision = dig_text(host_show(id), "revision");

    ASSERT_HAS(TROUPE_OK("rewind", id, "--dry-run"), "notes | 2 +-");
    ASSERT_REFUSED(TROUPE("rewind", id, "--revision", "1"), "revision");
    ASSERT_REFUSED(TROUPE("rewind", id, "--undo"), "no rewind to undo");
    ASSERT_REFUSED(TROUPE("rewind", id, "--turn", "2"), "no turn 2");
    ASSERT_EXIT(TROUPE("rewind", id, "--files", "--chat"), 2);

    ASSERT_TEXT(test_read("notes"), "new\n");
    TROUPE_OK("rewind", id, "--revision", revision);
    ASSERT_TEXT(test_read("notes"), "old\n");
    ASSERT_REFUSED(TROUPE("rewind", id), "no turn left");
}

HOST_TEST(rewind, g34_what_is_in_the_way_takes_force_and_has_a_way_back)
{
    repo_make("echo old > a && echo old > conf && echo old > cache && echo .env > .gitignore");
    test_write(".env", "secret\n");
    const char *id =
        repo_session("git rm -q conf cache; printf 'conf\\ncache\\nout\\n' > .gitignore; "
                     "echo built > out");
    SH("echo mine > a; echo mine > new; mkdir cache; echo mine > cache/.x");
    const char *mine = repo_files();

    ASSERT_REFUSED(TROUPE("rewind", id), "cache/.x");
    ASSERT_TEXT(repo_files(), mine);
    ASSERT_HAS(TROUPE_OK("rewind", id, "--force"), "\n  cache/.x\n");
    ASSERT_TEXT(SH("cat a new conf cache .env out"), "mine\nmine\nold\nold\nsecret\nbuilt\n");
    TROUPE_OK("rewind", id, "--undo");
    ASSERT_TEXT(repo_files(), mine);
}

HOST_TEST(rewind, it_leaves_the_later_work_of_the_user_and_of_other_sessions)
{
    repo_make("echo old > a && echo old > b");
    const char *id = repo_session("echo new > a; echo made > made");
    SH("echo mine > b; echo mine > notes");
    repo_session("echo theirs > theirs");
    repo_turn(id, "echo more > more");

    ASSERT_TEXT(repo_changes(TROUPE_OK("diff", id)), "-old|+new|+made|+more");
    ASSERT_TEXT(TROUPE_OK("rewind", id, "--turn", "1", "--files"),
                "Rewound the files to before turn 1\n  a\n  made\n  more\n");

    ASSERT_TEXT(SH("ls; cat a b"), "a\nb\nnotes\ntheirs\nold\nmine\n");
    test_write("newest", "mine\n");
    TROUPE_OK("rewind", id, "--undo");
    ASSERT_TEXT(SH("cat a made more newest"), "new\nmade\nmore\nmine\n");
}

HOST_TEST(rewind, it_leaves_the_files_of_a_branch_that_was_checked_out_since)
{
    repo_make("echo old > a && echo old > b");
    SH("git checkout -qb side && echo side | tee b c && git add . && "
       "git -c user.name=T -c user.email=t@example.invalid commit -qm side && git checkout -q "
       "main");
    const char *id = repo_session("echo new > a");
    SH("git checkout -q side");

    TROUPE_OK("rewind", id);

    ASSERT_TEXT(SH("git status --short; cat a b c"), "old\nside\nside\n");
}

HOST_TEST(rewind, a_later_edit_to_the_same_file_stays_unless_it_overlaps)
{
    repo_make("seq 9 > apart && seq 9 > close");
    const char *id = repo_session("sed -i s/2/turn/ apart close; echo turn > made");
    SH("sed -i s/8/mine/ apart close; sed -i s/turn/mine/ close made");
    const char *mine = repo_files();

    ASSERT_REFUSED(TROUPE("rewind", id, "--dry-run"), "in: close, made;");
    ASSERT_REFUSED(TROUPE("rewind", id), "in: close, made;");
    ASSERT_TEXT(repo_files(), mine);
    ASSERT_LACKS(TROUPE_OK("show", id), "rewound");

    TROUPE_OK("rewind", id, "--force");
    ASSERT_TEXT(SH("ls; cat apart close | xargs"),
                "apart\nclose\n1 2 3 4 5 6 7 mine 9 1 2 3 4 5 6 7 mine 9\n");
    TROUPE_OK("rewind", id, "--undo");
    ASSERT_TEXT(repo_files(), mine);
}

HOST_TEST(rewind, it_works_in_a_repository_that_has_moved_and_left_a_link)
{
    repo_make("seq 9 > a");
    const char *id = repo_session("echo one > one");
    SH("here=$PWD; mv \"$here\" ~/moved; ln -s ~/moved \"$here\"");
    repo_turn(id, "sed -i s/2/turn/ a");
    SH("sed -i s/8/mine/ a");

    ASSERT_TEXT(repo_changes(TROUPE_OK("diff", id)), "-2|+turn|+one");
    TROUPE_OK("rewind", id, "--turn", "1");

    ASSERT_TEXT(SH("ls; xargs < a"), "a\n1 2 3 4 5 6 7 mine 9\n");
}

HOST_TEST(rewind, it_names_a_file_that_a_turn_both_changed_and_began_to_ignore)
{
    repo_make("echo old > a");
    SH("echo mine | tee changed.log same.log");
    const char *id = repo_session("echo '*.log' > .gitignore; echo new > changed.log");

    ASSERT_HAS(ASSERT_EXIT(TROUPE("diff", id), 0)->err, "\n  changed.log\n");
    const char *said = ASSERT_EXIT(TROUPE("rewind", id), 0)->err;

    ASSERT_HAS(said, "\n  changed.log\n");
    ASSERT_LACKS(said, "same.log");
}

HOST_TEST(rewind, a_file_that_a_point_left_out_is_not_taken_for_one_that_the_turn_made)
{
    repo_make("echo .env > .gitignore");
    SH("echo secret > .env && truncate -s 17M shrunk && git init -q lib && echo mine > lib/f");

    const char *id = repo_session(": > .gitignore; echo small > shrunk; rm -rf lib/.git");
    const char *said = ASSERT_EXIT(TROUPE("rewind", id), 0)->err;

    ASSERT_TEXT(SH("cat .gitignore .env shrunk lib/f"), ".env\nsecret\nsmall\nmine\n");
    ASSERT_HAS(said, "\n  lib/\n  shrunk\n");
}

HOST_TEST(rewind, the_only_copy_of_a_file_that_a_turn_moved_in_is_not_deleted)
{
    repo_make("echo .env > .gitignore && echo old > a");
    SH("echo secret > .env && echo only > ../report && echo twice > ../copied");
    if (!strcmp(SH("stat -c %W a"), "0\n"))
        cr_skip_test("this file system keeps no birth times");
    const char *id =
        repo_session("mv .env env.bak; mv ../report .; cp -p ../copied .; mv a renamed");

    ASSERT_HAS(ASSERT_EXIT(TROUPE("rewind", id), 0)->err, ":\n  env.bak\n  report\n");

    ASSERT_TEXT(SH("ls; cat env.bak report"), "a\nenv.bak\nreport\nsecret\nonly\n");
}

HOST_TEST(rewind, it_names_the_nested_repositories_that_changed_and_so_does_diff)
{
    repo_make("echo old > a");
    SH("git init -q same && echo 1 > same/f && git init -q edited && echo 1 > edited/f");
    const char *id = repo_session("echo 22 > edited/f; git init -q made; echo 3 > made/f");

    const char *said = ASSERT_EXIT(TROUPE("diff", id), 0)->err;
    ASSERT_HAS(said, ":\n  edited/\n  made/\n");
    cr_assert(!strstr(said, "same") && !strstr(said, "No file differs"), "%s", said);
    ASSERT_HAS(ASSERT_EXIT(TROUPE("rewind", id), 0)->err, ":\n  edited/\n  made/\n");
    ASSERT_TEXT(SH("cat edited/f made/f"), "22\n3\n");
}

HOST_TEST(rewind, it_names_a_repository_that_was_made_among_covered_files_and_so_does_diff)
{
    repo_make("mkdir -p src/lib && echo old > src/lib/a");
    const char *id = repo_session("git init -q src/lib");
    repo_turn(id, "echo new > src/lib/a");

    ASSERT_HAS(ASSERT_EXIT(TROUPE("diff", id, "--turn", "1"), 0)->err, "src/lib/.git/");
    ASSERT_LACKS(ASSERT_EXIT(TROUPE("diff", id, "--turn", "2"), 0)->err, "src/lib/.git/");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("rewind", id, "--turn", "1"), 0)->err, "src/lib/.git/");
    ASSERT_TEXT(SH("cat src/lib/a; ls -A src/lib"), "old\n.git\na\n");
}

HOST_TEST(rewind, a_folder_comes_back_with_the_clients_umask)
{
    repo_make("mkdir keys && echo old > keys/a");
    const char *id = repo_session("rm -r keys");

    umask(077);
    TROUPE_OK("rewind", id);

    ASSERT_TEXT(SH("stat -c %a keys"), "700\n");
}

HOST_TEST(rewind, g34_a_repository_in_the_way_is_not_removed)
{
    repo_make("echo old > lib");
    const char *id = repo_session("rm lib; git init -q lib; echo x > lib/f");

    ASSERT_REFUSED(TROUPE("rewind", id), "repository at lib is in the way");

    cr_assert(test_exists("lib/f") && test_exists("lib/.git"));
    ASSERT_LACKS(TROUPE_OK("show", id), "rewound");
}

static const char *heard_with(const char *id, const char *prompt)
{
    TROUPE_OK("run", "-s", id, prompt);
    return model_heard(-1, "user");
}

HOST_TEST(rewind, g34_the_model_hears_no_turn_that_is_rewound_but_keeps_its_instructions)
{
    test_write("AGENTS.md", "Mind the gap.\n");
    const char *id = PROMPT("1");
    ASSERT_TEXT(heard_with(id, "2"), "1|2");

    TROUPE_OK("rewind", id, "--chat");
    ASSERT_TEXT(heard_with(id, "3"), "1|3");
    ASSERT_TEXT(heard_with(id, "4"), "1|3|4");
    TROUPE_OK("rewind", id, "--chat", "--turn", "1");
    host_crash_all();
    ASSERT_TEXT(heard_with(id, "5"), "5");
    ASSERT_HAS(model_heard(-1, "system"), "Mind the gap.");
    cr_assert_eq(test_count(TROUPE_OK("show", id), "rewound"), 4);

    TROUPE_OK("rewind", id, "--undo");
    ASSERT_TEXT(heard_with(id, "6"), "1|3|4|6");
}

HOST_TEST(rewind, g34_the_files_alone_leave_the_conversation)
{
    repo_make("echo old > a");
    MODEL_SCRIPT("[{'bash':'echo new > a'}]");
    const char *id = PROMPT("--mode", "auto", "1");
    ASSERT_EXIT(TROUPE("wait", id), 0);

    TROUPE_OK("rewind", id, "--files");

    ASSERT_TEXT(test_read("a"), "old\n");
    ASSERT_HAS(heard_with(id, "2"), "1|2\n\n<troupe>The user rewound the files");
    ASSERT_TEXT(repo_changes(TROUPE_OK("diff", id, "--turn", "1")), "-old|+new");
}

HOST_TEST(rewind, g34_it_completes_once_wherever_the_actor_is_killed)
{
    repo_make("echo old > a && echo b > b && chmod 600 b");
    const char *before = repo_files();
    const char *id = repo_session("echo new > a; rm b; mkdir d; echo c > d/c");
    const char *after = repo_files();
    int step = 0;
    /* Each but the first takes back the one before it, and so needs what that has saved. */
    for (; !step || repo_killed(); step++) {
        TROUPE_OK("rewind", id, step ? "--undo" : NULL, .env = {repo_path_killing(step)});

        ASSERT_TEXT(repo_files(), step % 2 ? after : before);
    }
    cr_assert_gt(step, 2);
    cr_assert_eq(test_count(TROUPE_OK("log", id), "rewind.started"), (size_t)step);
}

/* Its git stops just before it would write the files. */
static command_t *start_slow_rewind(const char *id)
{
    const char *path =
        repo_path_with("case \"$*\" in *'read-tree -m'*) : > ~/at; " SH_AWAIT("~/go") ";; esac");
    command_t *rewind = TROUPE_START("rewind", id, .env = {path});
    EVENTUALLY(test_exists(test_outside("at")));
    return rewind;
}

HOST_TEST(rewind, g34_a_prompt_waits_for_it_across_a_crash_of_every_actor)
{
    repo_make("echo old > a");
    const char *id = repo_session("echo new > a");
    command_t *rewind = start_slow_rewind(id);

    PROMPT("-s", id, "--shell", "cp a ../seen");
    ASSERT_REFUSED(TROUPE("rewind", id, "--chat"), "has not ended");
    host_crash_all();
    ASSERT_TEXT(dig_text(host_show(id), "status"), "queued");
    test_write(test_outside("go"), "");

    ASSERT_EXIT(rewind, 0);
    ASSERT_EXIT(TROUPE("wait", id), 0);
    ASSERT_TEXT(test_read("../seen"), "old\n");
    cr_assert_eq(test_count(TROUPE_OK("log", id), "rewind.started"), 1);
}

HOST_TEST(rewind, g19_down_lets_a_git_that_is_writing_finish)
{
    repo_make("echo old > a");
    command_t *rewind = start_slow_rewind(repo_session("echo new > a"));
    pid_t workspace = host_pid("workspace");
    kill(rewind->pid, SIGKILL);
    command_wait(rewind);

    command_t *down = TROUPE_START("down");
    EVENTUALLY(!pid_is_alive(workspace));
    test_write(test_outside("go"), "");

    ASSERT_EXIT(down, 0);
    cr_assert_eq(host_process_count("read-tree"), 0);
    ASSERT_TEXT(test_read("a"), "old\n");
}

HOST_TEST(rewind, a_daemon_that_git_has_started_holds_up_neither_a_turn_nor_down)
{
    repo_make("echo old > a");
    const char *path =
        repo_path_with("[ -e ~/up ] || { : > ~/up; setsid sleep 777 >/dev/null 2>&1 & }");
    TROUPE_OK("run", "one", .env = {path});

    TROUPE_OK("run", "-c", "two");
    TROUPE_OK("down");

    cr_assert_eq(host_process_count("sleep 777"), 1);
    host_wipe();
}

HOST_TEST(rewind, g19_down_ends_a_git_that_hangs_and_the_next_start_completes_it)
{
    repo_make("echo old > a");
    command_t *rewind = start_slow_rewind(repo_session("echo new > a"));

    TROUPE_OK("down");
    cr_assert_eq(host_process_count("read-tree"), 0);

    test_write(test_outside("go"), "");
    TROUPE_OK("up");
    EVENTUALLY(test_count(TROUPE_OK("log"), "rewind.ended"));
    ASSERT_TEXT(test_read("a"), "old\n");
    command_wait(rewind);
}

HOST_TEST(rewind, g34_what_the_user_edits_before_it_is_completed_has_a_way_back)
{
    repo_make("echo old > a && echo old > b && echo old > c && echo old > d");
    const char *id = repo_session("echo new | tee a b c");
    start_slow_rewind(id);
    host_wipe();

    /* As if git had written one file and begun another, and the user had then worked on. */
    SH("echo old > a; : > b; echo mine | tee c d");
    test_write(test_outside("go"), "");
    host_await(id, "rewind.ended", 1);

    ASSERT_TEXT(SH("cat a b c d"), "old\nold\nold\nmine\n");
    TROUPE_OK("rewind", id, "--undo");
    ASSERT_TEXT(SH("cat a b c"), "new\nnew\nmine\n");
}
