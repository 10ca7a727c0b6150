#include "tests/bench/command.h"

#include "proto/base/json.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/os/spawn.h"
#include "tests/bench/gauge.h"
#include "tests/bench/rig.h"

#include <sys/wait.h>

enum { SCREEN_LINE_COUNT = 24, LISTING_COUNT = 9 };

static void on_ended(command_t *self)
{
    siginfo_t end;
    poller_forget(client_poller(rig.client), self->output);
    if (waitid(P_PID, (id_t)self->pid, &end, WEXITED | WNOWAIT) != 0 || end.si_status != 0)
        rig_fail("a troupe command failed");
    self->left = 0;
}

static void on_output(void *context, int fd, uint32_t events)
{
    (void)events;
    command_t *self = context;
    char block[64 * KIB];
    ssize_t size = read(fd, block, sizeof block);
    if (size <= 0) {
        on_ended(self);
        return;
    }
    buf_add(&self->partial, block, (size_t)size);
    char *line = self->partial.data;
    for (char *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        self->on_line(self->context, line);
    }
    buf_consume(&self->partial, (size_t)(line - self->partial.data));
}

void command_start(command_t *self, const char *name, const char *option)
{
    int input[2], output[2];
    if (pipe2(input, O_CLOEXEC) != 0 || pipe2(output, O_CLOEXEC) != 0)
        rig_fail("cannot make a pipe: %m");
    err_t err;
    self->pid = spawn_start(&(spawn_t){.argv = (const char *[]){rig.troupe, name, option, NULL},
                                       .cwd = rig.work,
                                       .fds = {input[0], output[1]}},
                            &err);
    if (self->pid < 0)
        rig_fail("%s", err.text);
    close(input[0]);
    close(output[1]);
    self->input = input[1];
    self->output = output[0];
    self->left = 1;
    poller_watch(client_poller(rig.client), self->output, EPOLLIN, on_output, self);
}

void command_load_session(command_t *self, const char *session)
{
    command_start(self, "acp", NULL);
    buf_t lines = {0};
    json_format(&lines,
                "{'jsonrpc':'2.0','id':1,'method':'initialize','params':{'protocolVersion':1}}\n"
                "{'jsonrpc':'2.0','id':'loaded','method':'session/load','params':"
                "{'sessionId':%s,'cwd':%s,'mcpServers':[]}}\n",
                session, rig.work);
    if (file_write_fd(self->input, lines.data, lines.size) != 0)
        rig_fail("cannot write to troupe acp: %m");
    buf_free(&lines);
}

bool command_says_loaded(const char *line)
{
    bool is_reply = strstr(line, "\"id\":\"loaded\"");
    if (is_reply && !strstr(line, "\"result\""))
        rig_fail("cannot load a session: %s", line);
    return is_reply;
}

void command_stop(command_t *self)
{
    poller_forget(client_poller(rig.client), self->output);
    kill(self->pid, SIGKILL);
    waitpid(self->pid, NULL, 0);
    file_close(&self->input);
    file_close(&self->output);
    buf_free(&self->partial);
}

typedef struct {
    command_t command;
    int line_count;
} screen_t;

static void count_line(void *context, const char *line)
{
    (void)line;
    screen_t *screen = context;
    if (++screen->line_count == SCREEN_LINE_COUNT)
        screen->command.left = 0;
}

typedef struct {
    const char *name;
    const char *option;
    finds_t finds;
} listing_t;

static void read_screen(void *context)
{
    const listing_t *listing = context;
    screen_t screen = {.command = {.on_line = count_line, .context = &screen}};
    command_start(&screen.command, listing->name, listing->option);
    rig_await(&screen.command.left, listing->name);
    command_stop(&screen.command);
    if (listing->finds == FINDS_SOME && !screen.line_count)
        rig_fail("`troupe %s` printed nothing", listing->name);
}

double command_first_screen_ms(const char *name, const char *option, finds_t finds)
{
    return samples_time(LISTING_COUNT, read_screen, &(listing_t){name, option, finds});
}
