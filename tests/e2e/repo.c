#include "tests/e2e/repo.h"

#include "proto/base/text.h"

#include <sys/stat.h>

void repo_name_user(void)
{
    SH("git config --global user.name T; git config --global user.email t@example.invalid");
}

void repo_make(const char *script)
{
    SH(FORMAT("git init -qb main && %s && git add . && "
              "git -c user.name=T -c user.email=t@example.invalid commit -qm base",
              script));
}

const char *repo_session(const char *command)
{
    const char *session = PROMPT("--shell", command);
    ASSERT_EXIT(TROUPE("wait", session), 0);
    return session;
}

void repo_turn(const char *session, const char *command)
{
    TROUPE_OK("run", "-s", session, "--shell", command);
}

const char *repo_worktree(const char *name, const char *command)
{
    TROUPE_OK("run", "--worktree", "--name", name, "--shell", command);
    return dig_text(host_show(name), "cwd");
}

const char *repo_files(void)
{
    return SH("find . -name .git -prune -o ! -type d -printf '%p %y %m %l\\n' | sort; "
              "find . -name .git -prune -o -type f -exec cksum {} + | sort");
}

const char *repo_state(void)
{
    return SH("cksum .git/index; git rev-parse HEAD; git stash list; git branch --all; "
              "git log --all --oneline");
}

const char *repo_changes(const char *diff)
{
    str_list_t changes = {0};
    for (const char *line = diff; *line; line = strchr(line, '\n') + 1)
        if ((*line == '+' || *line == '-') && line[1] != *line)
            *LIST_PUSH(test_arena(), &changes) =
                arena_copy(test_arena(), line, strcspn(line, "\n"));
    return str_list_join(&changes, "|", test_arena());
}

const char *repo_path_with(const char *script)
{
    static const char *git;
    git = git ? git : text_line(test_arena(), SH("command -v git"), KIB);
    test_write(test_outside("bin/git"), FORMAT("#!/bin/sh\n%s\nexec %s \"$@\"\n", script, git));
    chmod(test_outside("bin/git"), 0755);
    return FORMAT("PATH=%s:%s", test_outside("bin"), getenv("PATH"));
}

/* The script runs before each of thousands of gits, so it uses only the shell's builtins. */
const char *repo_path_killing(int step)
{
    test_write(test_outside("calls"), "");
    unlink(test_outside("killed"));
    return repo_path_with(FORMAT("if [ ! -e ~/killed ] && read -r parent < /proc/$PPID/comm "
                                 "&& [ $parent = workspace ]; then\n"
                                 "  printf x >> ~/calls; read -r calls < ~/calls\n"
                                 "  if [ ${#calls} -gt %d ]; then printf %%s \"$GIT_DIR\" > "
                                 "~/killed; kill -9 $PPID; %s; fi\n"
                                 "fi",
                                 step / 2, step % 2 ? "exit 1" : "exec > /dev/null"));
}

bool repo_killed(void)
{
    return test_exists(test_outside("killed"));
}
