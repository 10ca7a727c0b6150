/* Where the programs of these tests are, and what runs them. */
#pragma once

#define FOLDER SOURCE_FOLDER "/tests/interop"

/* Node 22 or later, which most of them need. With none, the test is skipped. */
const char *new_node(void);
