#include "tools/cli/view/rule_editor.h"

#include "proto/base/text.h"
#include "proto/os/spawn.h"
#include "store/config/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* It prints nothing unless every rule has been entered. */
static const char script[] = "for rule; do\n"
                             "    IFS= read -re -p 'Always allow: ' -i \"$rule\" rule || exit\n"
                             "    all+=(\"$rule\")\n"
                             "done\n"
                             "printf '%s\\n' \"${all[@]}\"";

void rule_editor_stop(rule_editor_t *self)
{
    if (!self->pid)
        return;
    poller_forget(self->poller, self->fd);
    close(self->fd);
    kill(self->pid, SIGTERM); /* at which it restores the terminal's settings */
    waitpid(self->pid, NULL, 0);
    self->pid = 0;
    buf_free(&self->text);
}

static void on_output(void *context, int fd, uint32_t events)
{
    (void)events;
    rule_editor_t *self = context;
    char block[4 * KIB];
    ssize_t size = TEMP_FAILURE_RETRY(read(fd, block, sizeof block));
    if (size > 0) {
        buf_add(&self->text, block, (size_t)size);
        return;
    }
    arena_t *arena = arena_new();
    const char *text = text_repaired(arena, buf_text(&self->text), self->text.size);
    rule_editor_stop(self);
    self->on_end(self->context, text);
    arena_destroy(&arena);
}

/* Unlike a child of spawn_start it stays in this process's group, so that Ctrl-C and Ctrl-Z reach
 * both; and it ends with this process, so that it never takes what is typed at the shell. */
static void become_editor(const char *const *argv, int output)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (dup2(output, STDOUT_FILENO) >= 0 && dup2(STDIN_FILENO, STDERR_FILENO) >= 0 &&
        close_range(STDERR_FILENO + 1, ~0U, 0) == 0)
        execv(argv[0], (char *const *)argv);
    _exit(EXIT_FAILURE);
}

int rule_editor_start(rule_editor_t *self, arena_t *arena, const str_list_t *rules, err_t *err)
{
    str_list_t env = settings_environment(arena, &(config_t){0});
    /* With -p it reads no start-up file, and takes no function from the environment. */
    const char *start[] = {spawn_find(arena, &env, "bash"), "-p", "-c", script, "troupe"};
    str_list_t words = {0};
    for (size_t i = 0; i < ARRAY_COUNT(start); i++)
        *LIST_PUSH(arena, &words) = start[i];
    LIST_PUSH_ALL(arena, &words, rules);
    const char *const *argv = str_list_vector(&words, arena);
    if (*argv[0] != '/')
        return err_set(err, "there is no bash to edit with; use `troupe answer` with --rule");

    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return err_errno(err, "cannot make a pipe");
    pid_t pid = fork();
    if (pid == 0)
        become_editor(argv, ends[1]);
    if (pid < 0)
        err_errno(err, "cannot start bash to edit with");
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return -1;
    }
    self->pid = pid;
    self->fd = ends[0];
    poller_watch(self->poller, self->fd, EPOLLIN, on_output, self);
    return 0;
}
