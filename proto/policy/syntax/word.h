/* The words of a command, as far as they can be known before it runs. */
#pragma once

#include "proto/base/json.h"
#include "proto/base/list.h"

/* Stands for text that is known only at run time. In a rule, only a star matches it. */
#define HOLE "\x01"

typedef struct {
    const char *source;  /* as it was written */
    const char *text;    /* without its quotes, and with a HOLE for each expansion */
    const char *pattern; /* the same with its globs and braces, and a backslash before each such
                          * character that was quoted; NULL if what it expands to may be a glob */
} word_t;

/* A borrowed slice of words. */
typedef struct {
    const word_t *items;
    size_t count;
} words_t;

/* Reads a Word of the script's syntax tree. */
word_t word_read(arena_t *arena, bytes_t script, json_object *node);

/* The script from one of a node's positions, such as "Pos", up to its end. */
NEVER_NULL const char *word_source(arena_t *arena, bytes_t script, json_object *node,
                                   const char *from);

bool word_is_known(const char *text);

/* Whether this node of the syntax tree is $?, which is a number and no secret. */
bool word_is_status(json_object *part);

/* The pattern that matches only this text. */
NEVER_NULL const char *word_escaped(arena_t *arena, const char *text);

/* Whether the name is one of these, which have spaces between them. There may be none: NULL. */
bool word_is_among(const char *names, const char *name);

/* The name of the program that the first word runs, without a folder. */
NEVER_NULL const char *words_program(words_t words);

/* All but the first `count`, of which there may be fewer. */
words_t words_after(words_t words, size_t count);

/* Their sources, or their texts, with spaces between. */
NEVER_NULL const char *words_source(arena_t *arena, words_t words);
NEVER_NULL const char *words_text(arena_t *arena, words_t words);
