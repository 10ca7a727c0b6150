/* A checkout's first restore point starts from the user's index, and still has the exact files. */
#include "tests/e2e/repo.h"

#define IN_POINTS "GIT_DIR=$(echo \"$TROUPE_HOME\"/points/*) "

/* Compares the first point with one for which the private index has been lost. */
static void assert_as_if_all_were_read(void)
{
    const char *borrowed = pluck(host_events(repo_session("true")), "turn.saved", "tree");
    SH("rm \"$TROUPE_HOME\"/points/*/index");
    ASSERT_TEXT(pluck(host_events(repo_session("true")), "turn.recorded", "tree"), borrowed);
    cr_assert_str_neq(borrowed, "");
}

HOST_TEST(borrow, an_unchanged_file_is_not_read_with_an_index_of_any_version)
{
    repo_make("for f in a bb ccc dddd eeeee ffffff ggggggg hhhhhhhh $(printf %0200d 0) z; do "
              "echo old > $f; done && touch -d yesterday *");
    /* A lie of the same size, which only a point that does not read the file can believe. */
    const char *lie = SH("echo lie | git hash-object -w --stdin");
    SH("echo z filter=lie > ../attributes && "
       "git -c filter.lie.clean='echo lie' -c core.attributesFile=../attributes add --renormalize "
       "z");
    static const char *const versions[] = {"git update-index --index-version 2",
                                           "git update-index --skip-worktree bb",
                                           "git update-index --index-version 4"};
    for (size_t i = 0; i < ARRAY_COUNT(versions); i++) {
        SH(versions[i]);
        SH("rm -rf \"$TROUPE_HOME\"/points/*");

        repo_session("true");

        ASSERT_TEXT(SH(IN_POINTS "git rev-parse refs/latest:files/z"), lie);
    }
}

HOST_TEST(borrow, a_rewind_gives_back_a_change_that_git_is_blind_to)
{
    repo_make("echo old > a");
    /* The same size and mtime, and a ctime in the same second. */
    SH("put() { echo $1 > a && touch -d 2020-01-01 a; }; "
       "until put old && git add a && put new && [ -z \"$(git diff-files)\" ] && "
       "! git ls-files --debug | grep -q \"ctime: .*:$(stat -c %.9Z a | sed 's/.*[.]0*//')$\"; "
       "do :; done");

    TROUPE_OK("rewind", repo_session("echo the model > a"), "--files");

    ASSERT_TEXT(test_read("a"), "new\n");
}

HOST_TEST(borrow, a_rewind_gives_back_a_file_that_once_had_a_filter)
{
    repo_make("git config filter.rot.clean 'tr a-z n-za-m' && echo old > a && "
              "touch -d yesterday a && echo 'a filter=rot' > .git/info/attributes");
    SH("rm .git/info/attributes");

    TROUPE_OK("rewind", repo_session("echo the model > a"), "--files");

    ASSERT_TEXT(test_read("a"), "old\n");
}

HOST_TEST(borrow, what_the_index_cannot_vouch_for_is_read)
{
    repo_make("git config filter.lfs.clean 'tr a-z n-za-m' && git config core.autocrlf true && "
              "echo 'rot filter=lfs' > .gitattributes && echo '*.log' > .gitignore && "
              "printf 'a\\r\\n' > crlf && mkdir nested folder && ln -s plain link && "
              "for f in plain rot assumed skipped private edited gone swapped nested/a folder/a "
              "kept.log; do echo old > $f; done && chmod 600 private && "
              "touch -d yesterday * */a && git add -f kept.log");
    SH("git update-index --assume-unchanged assumed && git update-index --skip-worktree skipped && "
       "for f in assumed skipped edited intended loose x.log folder/y.log; do echo new > $f; done "
       "&& git add -N intended && rm gone swapped && mkdir swapped && echo in > swapped/a && "
       "git init -q nested");

    assert_as_if_all_were_read();

    ASSERT_TEXT(SH(IN_POINTS "git show refs/latest:files/crlf refs/latest:files/rot "
                             "refs/latest:files/assumed refs/latest:files/kept.log"),
                "a\r\nold\nnew\nold\n");
}

HOST_TEST(borrow, a_change_that_leaves_a_files_ctime_as_the_index_has_it_is_seen)
{
    repo_make("git config core.fileMode false && mkdir moved && echo old > moved/a && "
              "echo old > program && chmod +x program && touch -d yesterday program moved/a");
    SH("mv moved real && ln -s real moved");
    /* Only a file that has been at rest for some seconds is taken from the index. */
    SH("until find program ! -newerct '3 seconds ago' | grep -q .; do sleep 0.2; done");

    assert_as_if_all_were_read();

    ASSERT_TEXT(SH(IN_POINTS "git ls-tree -r refs/latest:files | cut -c 1-7,54-"),
                "120000 moved\n100755 program\n100644 real/a\n");
}

HOST_TEST(borrow, an_index_that_is_split_or_whose_objects_are_elsewhere_is_no_obstacle)
{
    repo_make("echo old > a && touch -d yesterday a");
    SH("git update-index --split-index");
    assert_as_if_all_were_read();

    SH("git update-index --no-split-index && rm -r \"$TROUPE_HOME\"/points/* && "
       "mv .git/objects ../objects && mkdir -p .git/objects/info && "
       "realpath ../objects > .git/objects/info/alternates");
    assert_as_if_all_were_read();
    ASSERT_TEXT(SH(IN_POINTS "git show refs/latest:files/a"), "old\n");
}

HOST_TEST(borrow, a_rewind_gives_back_a_folder_whose_tree_could_not_be_linked)
{
    repo_make("mkdir src && echo old > src/a && touch -d yesterday src/a");
    SH("tree=$(git rev-parse HEAD:src | sed 's|..|&/|') && mkdir -p ../objects/${tree%/*} && "
       "mv .git/objects/$tree ../objects/$tree && "
       "realpath ../objects > .git/objects/info/alternates");

    TROUPE_OK("rewind", repo_session("echo the model > src/a"), "--files");

    ASSERT_TEXT(test_read("src/a"), "old\n");
}

HOST_TEST(borrow, a_folder_that_takes_a_files_place_is_found_among_few_ignored_files_or_many)
{
    repo_make("echo old > a && echo old > b && echo '*.log' > .gitignore");
    const char *id = repo_session("rm a; mkdir a; echo one > a/x; touch a/x.log");
    repo_turn(id, "rm b; mkdir b; echo two > b/x; touch $(seq -f %g.log 40)");
    repo_turn(id, "echo three > c");

    ASSERT_TEXT(repo_changes(TROUPE_OK("diff", id)), "-old|+one|-old|+two|+three");
}
