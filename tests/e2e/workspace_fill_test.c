/* What a new worktree starts with: its base, submodules, included files, set-up and a fork's files.
 */
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "tests/e2e/life.h"
#include "tests/e2e/repo.h"
#include "tests/support/bare.h"

#define COMMIT "git add . && git commit -qm more"
#define ADD "git -c protocol.file.allow=always submodule -q add "

static const char *in_worktree(const char *session, const char *script)
{
    return SH(script, .cwd = dig_text(host_show(session), "cwd"));
}

HOST_TEST(fill, submodules_need_no_network_and_stop_no_merge_or_rm_after_a_crash_half_way)
{
    repo_name_user();
    SH("git init -q ~/deep && cd ~/deep && echo deep > d && " COMMIT " && "
       "git init -q ~/lib && cd ~/lib && echo lib > l && " ADD "~/deep deep && " COMMIT);
    repo_make(ADD
              "~/lib deps/lib && git -c protocol.file.allow=always submodule -q update --init "
              "--recursive && echo .env | tee .gitignore > .worktreeinclude && echo K=1 > .env");
    SH("rm -rf ~/lib ~/deep; cd deps/lib && echo unpushed > l && " COMMIT);
    const char *crash = repo_path_with(
        "case \"$*\" in *read-tree*--reset*) mkdir ~/cut 2>&- && kill -9 $PPID && exit 1;; esac");

    ASSERT_TEXT(TROUPE_OK("run", "--worktree", "--name", "job", "--shell",
                          "cat deps/lib/l deps/lib/deep/d .env; git status -s; touch new",
                          .env = {crash}),
                "lib\ndeep\nK=1\n");

    SH("test -d ~/cut");
    ASSERT_TEXT(in_worktree("job", "git -C deps/lib remote get-url origin"), SH("echo ~/lib"));
    ASSERT_LACKS(ASSERT_EXIT(TROUPE("fork", "job", "--worktree"), 0)->err, "deps/lib");
    in_worktree("job", "echo changed > deps/lib/l");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("fork", "job", "--worktree"), 0)->err, "committed: deps/lib/");
    in_worktree("job", "git -C deps/lib checkout -q l");
    TROUPE_OK("merge", "job");
    TROUPE_OK("rm", "job");
    life_await_purge();
    ASSERT_TEXT(SH("git ls-files new .env; cat deps/lib/l"), "new\nunpushed\n");
}

HOST_TEST(fill, a_submodule_is_fetched_only_from_a_url_that_the_user_has_committed)
{
    repo_name_user();
    SH("git config --global protocol.file.allow always; "
       "git init -q ~/lib && cd ~/lib && echo lib > l && " COMMIT "; git clone -q ~/lib ~/gone; "
       "git clone -q ~/lib ~/secret");
    repo_make(ADD "~/lib lib && " ADD "~/gone gone");
    SH("git submodule -q deinit --all; rm -rf .git/modules ~/gone");

    const char *said =
        ASSERT_EXIT(TROUPE("run", "--worktree", "--name", "job", "--shell",
                           "git update-index --add --cacheinfo \"160000,$(git rev-parse "
                           "HEAD:lib),loot\"; mkdir loot; "
                           "git config -f .gitmodules submodule.loot.path loot; "
                           "git config -f .gitmodules submodule.loot.url ~/secret; " COMMIT),
                    0)
            ->err;

    ASSERT_HAS(said, "The submodule gone is empty");
    ASSERT_TEXT(in_worktree("job", "find lib gone -name l"), "lib/l\n");
    ASSERT_LACKS(test_read(".git/config"), "submodule");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("fork", "job", "--worktree", "--name", "copy"), 0)->err,
               "The submodule loot is empty");
    ASSERT_TEXT(in_worktree("copy", "find lib loot -name l"), "lib/l\n");
}

HOST_TEST(fill, it_has_its_base_its_set_up_and_only_the_files_that_are_safe_to_include)
{
    repo_name_user();
    repo_make("mkdir sub ~/outside; ln -s ~/outside conf; echo old > sub/a; "
              "printf '%s\\n' '*.env' '*.log' > .gitignore");
    SH("git tag v1; rm conf; echo new > sub/a; echo late >> .gitignore; "
       "printf '%s\\n' '*.env' late loose > .worktreeinclude; "
       "echo '{\"worktree\": {\"setup\": \"echo ready > setup.log\"}}' > troupe.json; " COMMIT "; "
       "mkdir conf keys; echo x | tee conf/a.env keys/a.env hid.env late loose a.log ':b c.env'; "
       "chmod 600 keys/a.env; ln -s ~/token link.env");
    HOST_CONFIG("{'sandbox':{'hide':[%s]}}", test_path("hid.env"));
    ASSERT_REFUSED(TROUPE("run", "--worktree", "--base", "v2", "hi"), "no commit \"v2\"");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("run", "--setup", "true", "hi"), 2)->err, "--worktree");
    TROUPE_OK("run", "--worktree", "--name", "untrusted", "--shell", "! test -e setup.log");
    TROUPE_OK("trust", "--yes");
    SH("echo '# not committed' >> .worktreeinclude");

    const char *said =
        ASSERT_EXIT(
            TROUPE("run", "--worktree", "--name", "job", "--base", "v1", "hi", .cwd = "sub"), 0)
            ->err;

    ASSERT_HAS(said, "are not in the worktree: loose\n");
    ASSERT_HAS(said, "may not see them: hid.env\n");
    ASSERT_HAS(said, "something else there: conf/a.env\n");
    ASSERT_HAS(said, "would commit them: late\n");
    ASSERT_TEXT(
        in_worktree(
            "job",
            "cat a; cd ..; git ls-files -o; stat -c %a keys/a.env; test -L link.env; ls ~/outside"),
        "old\n:b c.env\nkeys/a.env\nlink.env\nsetup.log\n600\n");
}

HOST_TEST(fill, the_patterns_may_be_in_utf16_and_have_any_line_ends)
{
    repo_make("echo '*.env' > .gitignore; touch a.env b.env c.env");
    SH("printf 'a.env\\rb.env\\r\\n' | iconv -t UTF-16 > .worktreeinclude");

    ASSERT_TEXT(TROUPE_OK("run", "--worktree", "--shell", "echo *.env"), "a.env b.env\n");

    SH("echo a.env | iconv -t UTF-32 > .worktreeinclude");
    ASSERT_REFUSED(TROUPE("run", "--worktree", "--shell", "true"), "save it as UTF-8");
}

HOST_TEST(fill, a_fork_has_the_files_and_the_commit_of_its_turn_and_outlives_its_source)
{
    repo_name_user();
    repo_make("mkdir dir old; echo base | tee a dir/b old/c");
    SH("git config filter.mine.smudge 'touch ~/ran; cat'");
    const char *work = "echo '* filter=mine' > .gitattributes; " COMMIT "; echo one > a; "
                       "rm -r dir old; ln -s a dir; echo new > key; chmod 600 key";
    TROUPE_OK("run", "--name", "first", "--shell", work);
    const char *then = SH("git rev-parse HEAD");
    repo_turn("first", "echo two > a; touch later; " COMMIT);
    SH("git branch troupe/taken");
    ASSERT_REFUSED(TROUPE("fork", "first", "--worktree", "--name", "taken"), "exists already");
    ASSERT_REFUSED(TROUPE("fork", "first", "--name", "first"), "named \"first\" already");
    cr_assert_eq(json_count(TROUPE_JSON("ls", "--json")), 1);
    const char *crash = repo_path_with(
        "case \"$*\" in *checkout-index*) mkdir ~/cut 2>&- && kill -9 $PPID && exit 1;; esac");

    TROUPE_OK("fork", "first", "--worktree", "--turn", "1", "--name", "copy", .env = {crash});

    SH("test -d ~/cut && ! test -e ~/ran");
    TROUPE_OK("rm", "first");
    TROUPE_OK("gc");
    ASSERT_REFUSED(TROUPE("rm", "copy"), "not merged");
    in_worktree("copy", "echo mine > edit");
    ASSERT_TEXT(TROUPE_OK("run", "-s", "copy", "--shell", "ls; cat dir; stat -c %a key"),
                "a\ndir\nedit\nkey\none\n600\n");
    ASSERT_TEXT(in_worktree("copy", "git rev-parse troupe/copy"), then);
}

static msg_t ask(const char *actor, msg_t msg)
{
    const char *path = "PATH=/usr/bin:/bin";
    zsock_t *socket = bare_connect();
    bare_ask(socket, bare_request("script", NAME_BROKER, (msg_t){MSG_HELLO, .hello = {0}}));
    msg_t reply = bare_ask(socket, envelope_pack((header_t){.to = actor, .from = "script", .id = 2},
                                                 &msg, &(secrets_t){.env = LIST_ONE(&path)}));
    zsock_destroy(&socket);
    return reply;
}

HOST_TEST(fill, a_late_request_to_make_a_forks_worktree_replaces_no_file_after_gc_or_a_deletion)
{
    repo_make("echo base > a");
    TROUPE_OK("run", "--name", "first", "--shell", "echo one > a");
    TROUPE_OK("fork", "first", "--worktree", "--name", "copy");
    session_t fork = ask(NAME_REGISTRY, (msg_t){MSG_FIND, .find.session = "copy"}).found.session;
    fork.worktree.base = NULL;
    const msg_t late = {MSG_MAKE_WORKTREE, .make_worktree.session = fork};
    repo_turn("copy", "echo mine > a");

    TROUPE_OK("gc");
    cr_assert_eq(ask(NAME_WORKSPACE, late).type, MSG_COPIED);
    ASSERT_TEXT(SH("cat a", .cwd = fork.cwd), "mine\n");

    ask(NAME_REGISTRY, (msg_t){MSG_DELETE_SESSION, .delete_session.session = "copy"});
    TROUPE("gc");
    cr_assert_eq(ask(NAME_WORKSPACE, late).type, MSG_REFUSED);
    ASSERT_TEXT(SH("cat a", .cwd = fork.cwd), "mine\n");
}

HOST_TEST(fill, a_late_request_does_not_bring_back_the_worktree_of_a_deleted_fork)
{
    repo_make("echo base > a");
    TROUPE_OK("run", "--name", "first", "--shell", "echo one > a");
    TROUPE_OK("fork", "first", "--worktree", "--name", "copy");
    session_t fork = ask(NAME_REGISTRY, (msg_t){MSG_FIND, .find.session = "copy"}).found.session;
    fork.worktree.base = NULL;
    TROUPE_OK("rm", "--force", "copy");
    TROUPE_OK("gc");

    msg_t reply = ask(NAME_WORKSPACE, (msg_t){MSG_MAKE_WORKTREE, .make_worktree.session = fork});

    cr_assert_not(file_exists(fork.worktree.folder));
    ASSERT_TEXT(SH("git for-each-ref refs/heads/troupe refs/troupe"), "");
    cr_assert_eq(reply.type, MSG_REFUSED);
}

HOST_TEST(fill, a_mistake_in_the_settings_leaves_no_fork_behind)
{
    repo_make("echo base > a");
    TROUPE_OK("run", "--name", "first", "--shell", "echo one > a");

    command_t *refused =
        TROUPE("fork", "first", "--worktree", "--name", "copy", .env = {"TROUPE_SANDBOX=no"});

    ASSERT_HAS(ASSERT_EXIT(refused, 1)->err, "on or off");
    TROUPE_OK("fork", "first", "--worktree", "--name", "copy");
}

static const char *race_of(const char *session)
{
    return pluck(host_events(session), "session.created", "worktree.race");
}

HOST_TEST(fill, try_races_new_sessions_or_forks_and_merges_nothing)
{
    repo_make("echo base > a");
    TROUPE_OK("run", "--name", "first", "--shell", "touch good");
    repo_turn("first", "rm good");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("try", "go"), 2)->err, "--until");

    const char *table =
        ASSERT_EXIT(TROUPE("try", "-m", "openai/mock", "-m", "anthropic/mock", "--name", "new",
                           "--no-sandbox", "--until", "test -e good", "--max-rounds", "1", "go"),
                    6)
            ->out;
    json_object *rows = TROUPE_JSON("try", "--from", "first", "--turn", "1", "-n", "2",
                                    "--no-sandbox", "--until", "test -e good", "--json", "go");

    ASSERT_HAS(table, "new-2");
    ASSERT_HAS(table, "anthropic/mock");
    cr_assert_eq(test_count(table, "failed"), 2);
    cr_assert_eq(json_count(rows), 2);
    ASSERT_TEXT(dig_text(rows, "1.check"), "passed");
    ASSERT_TEXT(race_of("new-1"), race_of("new-2"));
    ASSERT_TEXT(race_of(dig_text(rows, "0.id")), race_of(dig_text(rows, "1.id")));
    cr_assert_str_neq(race_of("new-1"), race_of(dig_text(rows, "0.id")));
    cr_assert_eq(strlen(race_of("new-1")), strlen(race_of(dig_text(rows, "0.id"))));
    ASSERT_TEXT(SH("git status -s; git rev-list --count main"), "1\n");
}

HOST_TEST(fill, an_interrupt_stops_every_try)
{
    repo_make("echo base > a");
    const char *check = "echo x >> ~/checking; " SH_AWAIT("never");
    command_t *race =
        TROUPE_START("try", "-n", "2", "--name", "t", "--no-sandbox", "--until", check, "go");
    EVENTUALLY(text_equal(SH("cat ~/checking 2>&- || true"), "x\nx\n"));

    kill(race->pid, SIGINT);

    ASSERT_EXIT(command_wait(race), 130);
    ASSERT_EXIT(TROUPE("wait", "t-1"), 4);
    ASSERT_EXIT(TROUPE("wait", "t-2"), 4);
}

HOST_TEST(fill, a_try_that_waits_for_an_answer_has_not_passed_and_one_that_times_out_is_stopped)
{
    repo_make("echo base > a");
    MODEL_SCRIPT("{'ask':[{'bash':'touch new'}]}");

    command_t *asking = TROUPE("try", "--no-sandbox", "--until", "true", "ask");
    const char *id =
        TROUPE_OK("try", "--detach", "--name", "away", "--no-sandbox", "--until", "true", "go");
    const char *endless = SH_AWAIT("never");
    command_t *slow = TROUPE("try", "--timeout", "1", "--no-sandbox", "--until", endless, "go");

    ASSERT_HAS(ASSERT_EXIT(asking, 6)->err, "troupe answer");
    ASSERT_HAS(id, dig_text(host_show("away-1"), "id"));
    TROUPE_OK("wait", "away-1");
    ASSERT_EXIT(slow, 124);
    ASSERT_LACKS(TROUPE_OK("ls"), "running");
}
