#include "actors/proxy/permits.h"

#include "actors/keeper/proxy.h"
#include "actors/proxy/protocol.h"
#include "proto/base/text.h"
#include "proto/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* Past this, the oldest answer is forgotten, and `shell` gives it again if it is needed. */
    PERMIT_COUNT_MAX = 256,
    /* The command's clock runs for this much of each wait, which is enough for a rule to answer.
     * Otherwise a command that kept trying refused hosts would never reach its time limit. */
    CLOCK_GRACE_MS = 50,
};

_Static_assert((int)PERMIT_COUNT_MAX > (int)PROXY_WAITING_COUNT_MAX, "one can always be forgotten");

typedef struct permit {
    char question[PROXY_QUESTION_SIZE];
    waiter_t *waiters; /* none once it has been allowed */
    alarm_t grace;
} permit_t;

struct permits {
    arena_t *arena;
    arena_t *scratch;
    poller_t *poller;
    alarms_t *alarms;
    const char *folder;
    int answers;
    LIST_OF(permit_t *) known; /* the oldest first, as in the next */
    LIST_OF(char *) remarks;
};

/* Replaces a file whole; -1 and errno if it cannot. Unlike file_save it does not wait for the disk,
 * since no connection outlasts the machine. */
static int save(permits_t *self, const char *name, buf_t *lines)
{
    const char *path = ARENA_CONCAT(self->scratch, self->folder, "/", name);
    const char *draft = ARENA_CONCAT(self->scratch, path, ".new");
    const char *text = buf_finish(lines, self->scratch);
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    int result = fd >= 0 && file_write_fd(fd, text, strlen(text)) == 0 ? rename(draft, path) : -1;
    file_close(&fd);
    return result;
}

static size_t waiting_count(const permits_t *self)
{
    size_t count = 0;
    LIST_EACH (permit, &self->known)
        count += (*permit)->waiters != NULL;
    return count;
}

static int save_waiting(permits_t *self)
{
    buf_t lines = {0};
    LIST_EACH (permit, &self->known)
        if ((*permit)->waiters)
            buf_printf(&lines, "%s\n", (*permit)->question);
    return save(self, PROXY_WAITING, &lines);
}

/* The keeper notifies `shell` at any PROXY_ASKS, and sets the clock by the last byte. */
static void tell_keeper(const permits_t *self, bool notifies)
{
    bool stands_still = false;
    LIST_EACH (permit, &self->known)
        stands_still |= (*permit)->waiters && !alarm_is_set(&(*permit)->grace);
    const char said[] = {notifies ? PROXY_ASKS : PROXY_GOES_ON,
                         stands_still ? PROXY_ASKS : PROXY_GOES_ON};
    send(PROXY_KEEPER_FD, said, sizeof said, MSG_NOSIGNAL);
}

static void on_grace_over(void *context)
{
    tell_keeper(context, true);
}

/* If the file cannot be written, `shell` gives an answer again, which is ignored. */
static void end_wait(permits_t *self)
{
    save_waiting(self);
    tell_keeper(self, false);
}

/* Says that a host was not reached. The model's remark is saved before the client hears of it, and
 * so before the command can end. */
static const char *remark(permits_t *self, const char *question, const char *why)
{
    const char *whole =
        arena_printf(self->scratch, PROXY_REMARK, (int)strcspn(question, " "), question, why);
    const char *line = text_line(self->scratch, whole, sizeof(proxy_answer_t));
    LIST_EACH (earlier, &self->remarks)
        if (text_equal(*earlier, line))
            return line;
    if (self->remarks.count == PROXY_REFUSED_COUNT_MAX) {
        free(self->remarks.items[0]);
        LIST_DROP(&self->remarks, self->remarks.items);
    }
    *LIST_PUSH(self->arena, &self->remarks) = mem_strdup(line);
    buf_t lines = {0};
    LIST_EACH (each, &self->remarks)
        buf_printf(&lines, "%s\n", *each);
    save(self, PROXY_REFUSED, &lines);
    return line;
}

static permit_t **find(const permits_t *self, const char *question)
{
    LIST_EACH (permit, &self->known)
        if (text_equal((*permit)->question, question))
            return permit;
    return NULL;
}

static void forget(permits_t *self, permit_t *permit)
{
    LIST_DROP(&self->known, find(self, permit->question));
    alarm_cancel(&permit->grace);
    free(permit);
}

static void apply(permits_t *self, const proxy_answer_t *answer)
{
    permit_t **found = find(self, answer->question);
    if (!found || !(*found)->waiters)
        return;
    permit_t *permit = *found;
    waiter_t *waiters = permit->waiters;
    permit->waiters = NULL;
    alarm_cancel(&permit->grace);
    char *refusal =
        answer->is_allowed ? NULL : mem_strdup(remark(self, permit->question, answer->refusal));
    if (refusal)
        forget(self, permit);
    end_wait(self);
    for (waiter_t *waiter; (waiter = waiters);) {
        waiters = waiter->next;
        waiter->permit = NULL;
        waiter->on_answer(waiter->context, refusal);
    }
    free(refusal);
}

static void on_answered(void *context, int fd, uint32_t events)
{
    (void)events;
    permits_t *self = context;
    proxy_answer_t answer;
    while (read(fd, &answer, sizeof answer) == sizeof answer) {
        answer.question[sizeof answer.question - 1] = '\0';
        answer.refusal[sizeof answer.refusal - 1] = '\0';
        arena_clear(self->scratch);
        apply(self, &answer);
    }
    /* An answer may have found the FIFO full. */
    if (waiting_count(self))
        tell_keeper(self, true);
}

static void join(permit_t *permit, waiter_t *waiter)
{
    waiter->permit = permit;
    waiter->next = permit->waiters;
    permit->waiters = waiter;
}

static int ask_shell(permits_t *self, const char *question, waiter_t *waiter, err_t *err)
{
    if (waiting_count(self) == PROXY_WAITING_COUNT_MAX)
        return err_set(err, "%d other hosts are waiting for an answer", PROXY_WAITING_COUNT_MAX);
    for (size_t i = 0; self->known.count == PERMIT_COUNT_MAX; i++)
        if (!self->known.items[i]->waiters)
            forget(self, self->known.items[i]);
    permit_t *permit = *LIST_PUSH(self->arena, &self->known) = mem_alloc(sizeof *permit);
    snprintf(permit->question, sizeof permit->question, "%s", question);
    join(permit, waiter);
    if (save_waiting(self) != 0) {
        err_errno(err, "cannot write in troupe's home");
        waiter->permit = NULL;
        forget(self, permit);
        return -1;
    }
    alarm_set(&permit->grace, self->alarms, CLOCK_GRACE_MS, on_grace_over, self);
    tell_keeper(self, true);
    return 0;
}

void permits_ask(permits_t *self, const destination_t *destination, waiter_t *waiter,
                 permit_fn *on_answer, void *context)
{
    arena_clear(self->scratch);
    *waiter = (waiter_t){.on_answer = on_answer, .context = context};
    const char *question = destination_text(self->scratch, destination);
    if (destination->address)
        question = ARENA_CONCAT(self->scratch, question, " ", destination->address);
    permit_t **found = find(self, question);
    err_t err;
    if (found && (*found)->waiters)
        join(*found, waiter);
    else if (found)
        on_answer(context, NULL);
    else if (ask_shell(self, question, waiter, &err) != 0)
        on_answer(context, remark(self, question,
                                  arena_printf(self->scratch, "It could not ask: %s.", err.text)));
}

void permits_cancel(permits_t *self, waiter_t *waiter)
{
    permit_t *permit = waiter->permit;
    if (!permit)
        return;
    waiter->permit = NULL;
    waiter_t **link = &permit->waiters;
    while (*link != waiter)
        link = &(*link)->next;
    *link = waiter->next;
    if (permit->waiters)
        return;
    arena_clear(self->scratch);
    remark(self, permit->question, PROXY_UNANSWERED);
    forget(self, permit);
    end_wait(self);
}

permits_t *permits_open(poller_t *poller, alarms_t *alarms, const char *folder, err_t *err)
{
    arena_t *arena = arena_new();
    permits_t *self = arena_alloc(arena, sizeof *self);
    *self = (permits_t){arena, arena_new(), poller, alarms, folder, .answers = -1};
    const char *path = ARENA_CONCAT(arena, folder, "/" PROXY_ANSWERS);
    unlink(ARENA_CONCAT(arena, folder, "/" PROXY_WAITING)); /* of a proxy that was killed */
    /* The FIFO is opened for writing too, or it would read as ended between two answers. */
    if (file_make_folder(folder, 0700, err) == 0 && (mkfifo(path, 0600) == 0 || errno == EEXIST))
        self->answers = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (self->answers >= 0 && poller_watch(poller, self->answers, EPOLLIN, on_answered, self) == 0)
        return self;
    err_errno(err, "cannot listen to the FIFO %s", path);
    permits_close(&self);
    return NULL;
}

void permits_close(permits_t **self_p)
{
    permits_t *self = *self_p;
    if (!self)
        return;
    while (self->known.count)
        forget(self, self->known.items[0]);
    LIST_EACH (line, &self->remarks)
        free(*line);
    poller_forget(self->poller, self->answers);
    file_close(&self->answers);
    arena_destroy(&self->scratch);
    arena_destroy(&(arena_t *){self->arena});
    *self_p = NULL;
}
