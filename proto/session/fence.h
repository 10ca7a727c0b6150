/* The tags that tell a model whose words it is reading, and how other text is kept from forging
 * them. A tag in such text gets a tilde before its name, as in <~troupe> and </~troupe>. One that
 * has tildes already gets one more, so the escape can always be undone exactly. */
#pragma once

#include "proto/base/buf.h"

/* Each gives the text itself if it has nothing to escape, and NULL for NULL. */

/* Escapes the tags of notes and of tasks' results, which have a meaning wherever they are. */
const char *fence_escape(arena_t *arena, const char *text);

/* For text that goes inside a tag such as <file> or <summary>: also escapes that `tag`. These names
 * are common in markup, so they are left alone elsewhere. */
const char *fence_escape_in(arena_t *arena, const char *tag, const char *text);

/* For text that a model has written or been shown, whose tags may have their tildes already:
 * escapes every tag that has none. With a second tilde, the first would end up in a file. */
const char *fence_requote(arena_t *arena, const char *text);

/* The bytes that a model means by what it has copied from escaped text; and the same of a string.
 */
bytes_t fence_unescape(arena_t *arena, bytes_t text);
NEVER_NULL const char *fence_meant(arena_t *arena, const char *text);
