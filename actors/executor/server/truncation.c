#include "actors/executor/server/truncation.h"

#include "actors/executor/transcript/history.h"

#include <sys/param.h>

enum {
    CONTEXT_STEP = 2048, /* contexts are multiples of this, and none is smaller */
    FULL_SLACK = 16,     /* a request that was cut to fit may lack so many tokens */
};

/* Bytes for a token. Code and prose take 3 to 4.5, and only much padding takes more than 6.5. */
static const double dense = 3, usual = 3.5, sparse = 4.5, doubtful = 5.5, padded = 6.5;

text_size_t truncation_measure(const transcript_t *transcript)
{
    const context_event_t *preamble = transcript_context(transcript);
    text_size_t size = {.all = (int64_t)(strlen(preamble->system) + strlen(preamble->tools))};
    LIST_EACH (entry, &transcript_history(transcript)->entries) {
        int64_t more = (int64_t)entry->text.size;
        LIST_EACH (tool_call, &entry->calls)
            more += (int64_t)(strlen(tool_call->input) + tool_call->output.size);
        size.all += more;
        size.news = entry->is_reply ? more : size.news + more;
    }
    return size;
}

static bool exceeds(int64_t size, int64_t token_count, double token_size)
{
    return (double)size > (double)token_count * token_size;
}

/* Whole messages are dropped, so the count may be anywhere below the context. */
bool truncation_is_likely(text_size_t sent, const usage_t *usage, int64_t context)
{
    return usage->input + FULL_SLACK >= context || exceeds(sent.all, context, sparse) ||
           (exceeds(sent.all, context, usual) && exceeds(sent.all, usage->input, doubtful));
}

int64_t truncation_context(text_size_t sent, const usage_t *usage, int64_t before)
{
    int64_t count = usage->input, context = roundup(count, CONTEXT_STEP);
    if (count < CONTEXT_STEP || !exceeds(sent.all, context, sparse))
        return 0;
    /* A count seldom ends on a usual size by chance. */
    if (count == context || (count + FULL_SLACK >= context && exceeds(sent.all, count, doubtful)))
        return context;
    /* Not even what is new has fitted, so the server has filled its context with a part of that. */
    if (!usage->cached && exceeds(sent.news, count, padded))
        return count;
    /* Some servers leave out of the count what they had cached. */
    bool may_count_news = usage->cached || exceeds(sent.news, count, dense);
    bool has_grown = before && count > before;
    return exceeds(sent.all, count, padded) && !may_count_news && !has_grown ? context : 0;
}
