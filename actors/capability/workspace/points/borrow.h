/* Spares a checkout's first point the reading of every file. The private index starts as a copy of
 * the user's, less each entry whose blob might not be the file's exact bytes. What is left out then
 * counts as new. Each file is looked at once, so the caller need not ask git which have changed. */
#pragma once

#include "actors/capability/workspace/points/point.h"
#include "actors/capability/workspace/points/shadow.h"

typedef struct {
    point_t draft;     /* on the private index, with the permissions of its files */
    str_list_t unsure; /* those of them that may have changed, or whose ctime is after `settled` */
    bool is_whole;     /* no entry was left out */
} borrowed_t;

/* Fails if the user's index is of no use, and may then leave a private one that is of none. */
int borrow_index(const shadow_t *shadow, time_t settled, borrowed_t *borrowed);
