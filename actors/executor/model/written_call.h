/* Tool calls that a model has written as text, which a server failed to read as calls. */
#pragma once

#include <stdbool.h>

/* Whether a reply's text makes a call in the markup of a common chat template, or ends with one in
 * bare JSON. One that it shows as code, or speaks of within a sentence, does not count, unless the
 * text is nothing but a code block with a call in JSON. */
bool written_call_is_in(const char *text);
