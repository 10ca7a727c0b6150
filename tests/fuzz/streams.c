/* Server-sent events, and the three APIs' replies in them. The input's first line is two digits,
 * which pick the API and the status, and the rest is the body of the response. */
#include "actors/executor/transcript/transcript.h"
#include "proto/base/text.h"
#include "proto/net/sse.h"
#include "tests/fuzz/fuzz.h"

static const int statuses[] = {200, 400, 401, 429, 500, 200, 200, 200};

static const char *read_events(arena_t *arena, bytes_t input, bool in_pieces)
{
    sse_t sse = {0};
    buf_t heard = {0};
    while (input.size) {
        bytes_t piece = take_piece(&input, in_pieces);
        while (sse_next(&sse, &piece) == SSE_EVENT) {
            json_format(&heard, "%s %s %s ", sse.name.data, sse.id.data, sse.retry.data);
            json_put_bytes(&heard, sse.data.data, sse.data.size);
        }
    }
    sse_free(&sse);
    return buf_finish(&heard, arena);
}

static void run(arena_t *arena, bytes_t input)
{
    bytes_t choice = take_line(&input);
    if (choice.size < 2)
        return;
    api_t api = 1 + (unsigned char)choice.data[0] % ((unsigned)kind_api.count - 1);
    int status = statuses[(unsigned char)choice.data[1] % ARRAY_COUNT(statuses)];

    const char *outcomes[2];
    for (int in_pieces = 0; in_pieces <= 1; in_pieces++) {
        transcript_t *transcript = model_transcript();
        outcomes[in_pieces] =
            arena_printf(arena, "%s\n%s", read_events(arena, input, in_pieces),
                         model_answer(arena, transcript, api, status, input, in_pieces));
        if (in_pieces) {
            transcript_apply(transcript, &(event_t){EVENT_PROMPT, .prompt = {.text = "go on"}});
            transcript_apply(transcript, &(event_t){.type = EVENT_TURN_STEERED});
            promise_askable(arena, transcript);
        }
        transcript_destroy(&transcript);
    }
    PROMISE(text_equal(outcomes[0], outcomes[1]), "whole:\n%s\nin pieces:\n%s", outcomes[0],
            outcomes[1]);
}

const target_t target_streams = {"streams", run, NULL};
