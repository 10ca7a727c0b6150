/* The benchmark's model: a child process that speaks Chat Completions. It parses no request, so it
 * costs the same however long a session is. What it does depends on the provider alone. */
#pragma once

#include "proto/base/buf.h"

#include <stdint.h>

#define MODEL_SAYS "says/it"       /* one sentence */
#define MODEL_STREAMS "streams/it" /* tokens at a steady pace, for ever */
#define MODEL_RUNS "runs/it"       /* a call of bash, and after its result a sentence */
#define MODEL_WRITES "writes/it"   /* likewise of write */
#define MODEL_READS "reads/it"     /* likewise of read */
#define MODEL_ASKS "asks/it"       /* likewise of ask */

#define MODEL_READ_FILE "given"
#define MODEL_WRITTEN_FILE "new.txt"
#define MODEL_ARGUMENT "--model"

/* A streamed token is the time at which it was sent, as hex digits. */
enum { MODEL_TOKENS_PER_S = 50, MODEL_TOKEN_SIZE = 8 };

int model_main(void);

/* Appends the members of a config that name these models. */
void model_put_config(buf_t *json, const char *url);

int64_t model_now_us(void);

/* How long ago a token was sent. */
double model_token_age_ms(const char *token);
