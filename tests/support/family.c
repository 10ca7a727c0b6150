#include "tests/support/family.h"

#include "proto/os/file.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    pid_t pid;
    pid_t parent;
    bool alive;
} entry_t;

static entry_t look_up(pid_t pid)
{
    char text[KIB];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t size = fd < 0 ? 0 : read(fd, text, sizeof text - 1);
    file_close(&fd);
    text[size > 0 ? size : 0] = '\0';

    /* "PID (NAME) STATE PARENT", and 16 fields on, the threads. Until the last of those has gone,
     * a zombie still holds its locks. */
    char *rest = strrchr(text, ')');
    const char *fields[19] = {0};
    for (size_t i = 0; rest && i < ARRAY_COUNT(fields); i++)
        fields[i] = strsep(&rest, " ");
    if (!rest)
        return (entry_t){0};
    return (entry_t){pid, (pid_t)strtol(fields[2], NULL, 10),
                     !strchr("ZX", *fields[1]) || strtol(fields[18], NULL, 10) > 1};
}

bool pid_is_alive(pid_t pid)
{
    return look_up(pid).alive;
}

pid_list_t family_list(arena_t *arena, bool (*spared)(pid_t pid))
{
    LIST_OF(entry_t) all = {0};
    str_list_t names = file_list(arena, "/proc");
    LIST_EACH (name, &names)
        if (strtol(*name, NULL, 10) > 0)
            *LIST_PUSH(arena, &all) = look_up((pid_t)strtol(*name, NULL, 10));

    pid_list_t parents = {0};
    pid_list_t found = {0};
    *LIST_PUSH(arena, &parents) = getpid();
    for (size_t i = 0; i < parents.count; i++) {
        LIST_EACH (entry, &all) {
            if (entry->parent != parents.items[i])
                continue;
            *LIST_PUSH(arena, &parents) = entry->pid;
            if (entry->alive && !(spared && spared(entry->pid)))
                *LIST_PUSH(arena, &found) = entry->pid;
        }
    }
    return found;
}

void family_kill_these(const pid_list_t *pids)
{
    LIST_EACH (pid, pids)
        kill(*pid, SIGSTOP);
    LIST_EACH (pid, pids)
        kill(*pid, SIGKILL);
    LIST_EACH (pid, pids)
        while (pid_is_alive(*pid))
            usleep(1000);
}

void family_kill(bool (*spared)(pid_t pid))
{
    arena_t *arena = arena_new();
    for (pid_list_t pids; (pids = family_list(arena, spared)).count;)
        family_kill_these(&pids);
    arena_destroy(&arena);
}
