#include "store/process/proctree.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The columns of /proc/PID/stat, as proc(5) numbers them. */
enum { STAT_PARENT = 4, STAT_GROUP, STAT_SESSION, STAT_BORN = 22 };

typedef struct {
    pid_t pid;
    pid_t parent;
    pid_t group;
    pid_t session;
    int64_t born;
    bool dead;
    bool member;
} proc_stat_t;

static bool read_entry(pid_t pid, proc_stat_t *entry)
{
    char text[1024];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    text[size > 0 ? size : 0] = '\0';

    /* The program's name may hold anything, so the columns are counted from its end. */
    char *at = strrchr(text, ')');
    if (!at || strlen(at) < sizeof ") S")
        return false;
    bool dead = at[2] == 'Z' || at[2] == 'X';
    at += strlen(") S");
    int64_t columns[STAT_BORN + 1];
    for (int i = STAT_PARENT; i <= STAT_BORN; i++)
        columns[i] = strtoll(at, &at, 10);
    *entry = (proc_stat_t){
        .pid = pid,
        .parent = (pid_t)columns[STAT_PARENT],
        .group = (pid_t)columns[STAT_GROUP],
        .session = (pid_t)columns[STAT_SESSION],
        .born = columns[STAT_BORN],
        .dead = dead,
    };
    return true;
}

int64_t tree_born(pid_t pid)
{
    proc_stat_t entry;
    return read_entry(pid, &entry) ? entry.born : 0;
}

/* Every process, or as many as memory allows. The caller frees them. */
static proc_stat_t *read_all(size_t *count)
{
    proc_stat_t *entries = NULL;
    size_t room = 0;
    DIR *folder = opendir("/proc");
    for (struct dirent *name; folder && (name = readdir(folder));) {
        if (*count == room) {
            room = 2 * room + 256;
            proc_stat_t *grown = reallocarray(entries, room, sizeof *entries);
            if (!grown)
                break;
            entries = grown;
        }
        pid_t pid = (pid_t)strtol(name->d_name, NULL, 10);
        *count += pid > 0 && read_entry(pid, &entries[*count]);
    }
    if (folder)
        closedir(folder);
    return entries;
}

static int by_pid(const void *one, const void *other)
{
    return ((const proc_stat_t *)one)->pid - ((const proc_stat_t *)other)->pid;
}

static int by_group(const void *one, const void *other)
{
    return ((const proc_stat_t *)one)->group - ((const proc_stat_t *)other)->group;
}

static void mark_members(proc_stat_t *entries, size_t count, pid_t leader)
{
    qsort(entries, count, sizeof *entries, by_pid);
    for (bool grew = true; grew;) {
        grew = false;
        for (proc_stat_t *entry = entries; entry < entries + count; entry++) {
            const proc_stat_t *parent = bsearch(&(proc_stat_t){.pid = entry->parent}, entries,
                                                count, sizeof *entries, by_pid);
            if (!entry->member && (entry->session == leader || (parent && parent->member)))
                grew = entry->member = true;
        }
    }
}

typedef struct {
    tree_member_t *items;
    size_t count;
    size_t room;
} members_t;

/* One for which there is no memory is left out. */
static void add_member(members_t *self, pid_t pid, pid_t parent)
{
    if (self->count == self->room) {
        tree_member_t *grown = reallocarray(self->items, 2 * self->room + 16, sizeof *grown);
        if (!grown)
            return;
        *self = (members_t){grown, self->count, 2 * self->room + 16};
    }
    self->items[self->count++] = (tree_member_t){pid, parent, pid};
}

/* Each thread has children of its own. Gives the thread that stands for the process. */
static pid_t add_children(members_t *self, pid_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *threads = opendir(path);
    pid_t other = pid;
    for (struct dirent *name; threads && (name = readdir(threads));) {
        pid_t thread = (pid_t)strtol(name->d_name, NULL, 10);
        snprintf(path, sizeof path, "/proc/%d/task/%d/children", pid, thread);
        FILE *file = thread > 0 ? fopen(path, "re") : NULL;
        if (!file)
            continue;
        for (char child[16]; fscanf(file, "%15s", child) == 1;)
            add_member(self, (pid_t)strtol(child, NULL, 10), pid);
        fclose(file);
        other = other == pid ? thread : other;
    }
    if (threads)
        closedir(threads);
    proc_stat_t first;
    return other != pid && read_entry(pid, &first) && first.dead ? other : pid;
}

static void add_by_search(members_t *self, pid_t root)
{
    size_t count = 0;
    proc_stat_t *entries = read_all(&count);
    if (!entries)
        return;
    mark_members(entries, count, root);
    for (size_t i = 0; i < count; i++)
        if (entries[i].member && entries[i].pid != root)
            add_member(self, entries[i].pid, entries[i].parent);
    free(entries);
}

tree_member_t *tree_descendants(pid_t root, size_t *count)
{
    members_t members = {0};
    if (access("/proc/thread-self/children", R_OK) == 0) {
        add_children(&members, root);
        for (size_t i = 0; i < members.count; i++) {
            pid_t thread = add_children(&members, members.items[i].pid);
            members.items[i].thread = thread;
        }
    } else {
        add_by_search(&members, root);
    }
    *count = members.count;
    return members.items;
}

static size_t signal_all(pid_t leader, pid_t spared_group, int number)
{
    size_t count = 0;
    proc_stat_t *entries = leader > 1 ? read_all(&count) : NULL;
    if (!entries)
        return 0;
    mark_members(entries, count, leader);

    /* By whole groups, which also reaches a child that was forked since the list was read. */
    qsort(entries, count, sizeof *entries, by_group);
    size_t alive = 0;
    pid_t signalled = 0;
    for (const proc_stat_t *entry = entries; entry < entries + count; entry++) {
        if (!entry->member || entry->pid == leader || entry->group == spared_group)
            continue;
        alive += !entry->dead;
        pid_t target = entry->group > 1 && entry->group != leader ? -entry->group : entry->pid;
        if (target != signalled && kill(target, number) == 0 && number == SIGTERM)
            kill(target, SIGCONT);
        signalled = target;
    }
    free(entries);
    return alive;
}

void tree_terminate(pid_t leader, pid_t spared_group)
{
    signal_all(leader, spared_group, SIGTERM);
}

size_t tree_kill(pid_t leader)
{
    return signal_all(leader, 0, SIGKILL);
}
