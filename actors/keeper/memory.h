/* The limit on the memory of a keeper's processes together. What counts is what the kernel cannot
 * drop: anonymous and shared memory, in RAM or in swap. A page that several of them map counts
 * once. A command that ends before the first look costs nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t max;    /* in bytes; 0 for the default, until the first look */
    int64_t due_ms; /* of the next look, by the steady clock; 0 for never */
    bool was_over;  /* at the last one */
} memory_t;

/* For a command that is starting now. */
memory_t memory_watch(void);

/* Takes a look if one is due. True if the limit has been passed, and then it looks no more. */
bool memory_is_passed(memory_t *self);

/* A process that is started between these two is taken by the kernel's own killer before the
 * keeper or an actor is. The first gives what the second takes. */
int memory_expose(void);
void memory_shelter(int score);
