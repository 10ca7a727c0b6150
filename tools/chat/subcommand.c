#include "tools/chat/subcommand.h"

#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/spawn.h"
#include "tools/chat/term/excerpt.h"

#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* An error is known by its start, since the exit code comes too late. */
static void show(subcommand_t *self, const char *bytes, size_t size)
{
    const char *text =
        text_repaired(self->past->arena, bytes, size - (size && bytes[size - 1] == '\r'));
    if (text_starts(text, "troupe: ")) {
        page_say(self->past, ATTR_RED, 0, "%s", text + strlen("troupe: "));
        return;
    }
    line_t line = {0};
    line_add(&line, self->is_diff ? excerpt_attrs_of_diff(text) : ATTR_PLAIN, text);
    page_put(self->past, &line);
}

static void reap(subcommand_t *self)
{
    int status = 0;
    poller_forget(self->poller, self->output);
    file_close(&self->output);
    waitpid(self->pid, &status, 0);
    self->has_failed = status != 0;
    self->pid = 0;
    buf_free(&self->unread);
}

static void on_output(void *context, int fd, uint32_t events)
{
    (void)events;
    subcommand_t *self = context;
    buf_t *unread = &self->unread;
    char block[32 * KIB];
    ssize_t size = read(fd, block, sizeof block);
    if (size <= 0) {
        if (unread->size)
            show(self, unread->data, unread->size);
        reap(self);
        return;
    }
    const char *at = block;
    const char *end = block + size;
    for (const char *newline; (newline = memchr(at, '\n', (size_t)(end - at))); at = newline + 1) {
        buf_add(unread, at, (size_t)(newline - at));
        show(self, buf_text(unread), unread->size);
        buf_free(unread);
    }
    buf_add(unread, at, (size_t)(end - at));
}

int subcommand_start(subcommand_t *self, const home_t *home, const str_list_t *words, err_t *err)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return err_errno(err, "cannot make a pipe");
    arena_t *arena = self->past->arena;
    str_list_t argv = {0};
    *LIST_PUSH(arena, &argv) = arena_printf(arena, "%s/../../bin/troupe", home->libexec);
    LIST_EACH (word, words)
        *LIST_PUSH(arena, &argv) = *word;
    spawn_t spawn = {.argv = str_list_vector(&argv, arena), .fds = {0, ends[1], ends[1]}};
    pid_t pid = spawn_start(&spawn, err);
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return -1;
    }
    self->pid = pid;
    self->output = ends[0];
    self->is_diff = text_equal(words->items[0], "diff");
    return poller_watch(self->poller, self->output, EPOLLIN, on_output, self);
}

void subcommand_stop(subcommand_t *self)
{
    if (!self->pid)
        return;
    kill(self->pid, SIGKILL);
    reap(self);
}
