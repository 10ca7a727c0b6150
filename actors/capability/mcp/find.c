/* `mcp_find`, which gives the model the schemas of tools that it has only the names of. It reads
 * the lists that the turn has, and waits only for one that was lost with the last instance. */
#include "actors/capability/mcp/mcp.h"
#include "proto/base/text.h"
#include "proto/session/kinds/agent_kind.h"
#include "proto/session/tools.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    WORD_COUNT_MAX = 64,
    SHOWN_COUNT_MAX = 8, /* of the tools that match by words */
    SHOWN_SIZE_MAX = 16 * KIB,
    NAMED_COUNT_MAX = 40, /* of those that are not shown */
    CLOSING_SIZE = 200,
};

/* What a word of the query adds to a tool's score, by where it is found. */
enum { IN_SCHEMA = 1, IN_DESCRIPTION = 3, IN_NAME = 8 };

typedef struct {
    const server_tool_t *tool;
    bool is_named;
    size_t score;
} match_t;

typedef LIST_OF(match_t) match_list_t;

/* The search. */

static str_list_t words_of(arena_t *arena, const char *query)
{
    str_list_t words = {0};
    for (char *rest = arena_strdup(arena, query); rest && words.count < WORD_COUNT_MAX;) {
        const char *word = strsep(&rest, " \t\n,;\"'`[]()*?");
        if (*word)
            str_list_add(&words, word, arena);
    }
    return words;
}

/* A bare name such as `search` is also a word, so it only counts as a name when it stands alone. */
static bool is_named(const server_tool_t *tool, const str_list_t *words)
{
    LIST_EACH (word, words)
        if (strcasecmp(*word, tool->alias) == 0 ||
            (strcasecmp(*word, tool->name) == 0 && (words->count == 1 || strpbrk(*word, "_-."))))
            return true;
    return false;
}

static size_t score_of(const server_tool_t *tool, const str_list_t *words)
{
    size_t score = 0;
    LIST_EACH (word, words) {
        const char *name =
            tool->alias + (text_starts(*word, TOOL_MCP_PREFIX) ? 0 : strlen(TOOL_MCP_PREFIX));
        if (strcasestr(name, *word) || strcasestr(tool->name, *word))
            score += IN_NAME;
        if (strcasestr(tool->description, *word))
            score += IN_DESCRIPTION;
        else if (strcasestr(tool->schema, *word))
            score += IN_SCHEMA;
    }
    return score;
}

/* The best comes first. Of equals, a shorter name has less in it that was not asked for. */
static int compare_matches(const void *one_p, const void *other_p)
{
    const match_t *one = one_p, *other = other_p;
    if (one->is_named != other->is_named)
        return one->is_named ? -1 : 1;
    if (one->score != other->score)
        return one->score > other->score ? -1 : 1;
    size_t one_size = strlen(one->tool->alias), other_size = strlen(other->tool->alias);
    if (one_size != other_size)
        return one_size < other_size ? -1 : 1;
    return strcmp(one->tool->alias, other->tool->alias);
}

static match_list_t search(session_servers_t *servers, arena_t *arena, const char *query)
{
    str_list_t words = words_of(arena, query);
    match_list_t matches = {0};
    LIST_EACH (slot, &servers->turn.slots) {
        const connection_t *conn = map_get(servers->connections, slot->server.name);
        if (!conn || !conn->tools)
            continue;
        LIST_EACH (tool, &conn->tools->tools) {
            match_t match = {tool, is_named(tool, &words), score_of(tool, &words)};
            if ((match.is_named || match.score) &&
                agent_kind_has_tool(&servers->turn.kind, tool->alias))
                *LIST_PUSH(arena, &matches) = match;
        }
    }
    if (matches.count)
        qsort(matches.items, matches.count, sizeof *matches.items, compare_matches);
    return matches;
}

/* The result. */

/* Gives a line of JSON for each tool that fits, and for the first in any case. If the query names
 * tools, only those are shown. Returns how many it has shown. */
static size_t put_schemas(buf_t *out, const match_list_t *matches, size_t room)
{
    bool by_name = matches->items[0].is_named;
    size_t size_max = by_name || room < SHOWN_SIZE_MAX ? room : SHOWN_SIZE_MAX;
    size_t count = 0;
    LIST_EACH (match, matches) {
        if (by_name ? !match->is_named : count == SHOWN_COUNT_MAX)
            break;
        size_t size = out->size;
        server_tool_put(match->tool, out);
        buf_putc(out, '\n');
        if (count && out->size + CLOSING_SIZE > size_max) {
            buf_truncate(out, size);
            break;
        }
        count++;
    }
    return count;
}

static void put_others(buf_t *out, const match_list_t *matches, size_t shown_count, size_t room)
{
    if (shown_count == matches->count)
        return;
    buf_printf(
        out, "%zu more match. Ask by name for those that you need:", matches->count - shown_count);
    for (size_t i = shown_count; i < matches->count; i++) {
        if (i - shown_count == NAMED_COUNT_MAX || out->size + CLOSING_SIZE / 2 > room) {
            buf_puts(out, " …");
            break;
        }
        buf_printf(out, " %s", matches->items[i].tool->alias);
    }
    buf_putc(out, '\n');
}

static void answer(session_servers_t *servers, job_t *job)
{
    match_list_t matches = search(servers, job->arena, json_str(job->input, "query"));
    buf_t out = {0};
    if (matches.count)
        put_others(&out, &matches, put_schemas(&out, &matches, job->room), job->room);
    else
        buf_puts(&out, "No tool matches. Give a name that is on offer, or other words.\n");
    LIST_EACH (slot, &servers->turn.slots) {
        const connection_t *conn = map_get(servers->connections, slot->server.name);
        if (!conn || !conn->tools)
            buf_printf(&out, "The MCP server \"%s\" has not listed its tools.\n",
                       text_line(job->arena, slot->server.name, NAME_SIZE_MAX));
    }
    buf_truncate(&out, out.size - strlen("\n"));
    job_finish_with(job, RESULT_OK, "%s", buf_finish(&out, job->arena));
}

/* The tool. */

void find_review(session_servers_t *servers)
{
    turn_state_t *turn = &servers->turn;
    if (!turn->finds.count || listing_waits(servers, turn->finding_since_ms, false))
        return;
    LIST_EACH (id, &turn->finds) {
        job_t *job = capability_job(servers->mcp->capability, *id);
        if (job)
            answer(servers, job);
    }
    turn->finds.count = 0;
}

/* It changes nothing and reaches no server's tool, so every mode allows it. */
static void judge(job_t *job, verdict_t *verdict)
{
    policy_t policy = job->policy;
    policy.mode = MODE_AUTO;
    policy_judge_other(job->arena, &policy, job->name, job->input, verdict);
}

static void cancel(void *state, job_t *job)
{
    (void)state;
    job_finish_with(job, RESULT_CANCELLED, OUTCOME_CANCELLED);
}

static void run(void *state, job_t *job)
{
    mcp_t *mcp = state;
    session_servers_t *servers = map_get(mcp->sessions, job->session);
    if (job->cancelled) {
        cancel(mcp, job);
        return;
    }
    if (!servers || !servers->turn.number) {
        job_finish_with(job, RESULT_OK, "No tool matches: this turn has no MCP server.");
        return;
    }
    turn_state_t *turn = &servers->turn;
    LIST_EACH (slot, &turn->slots) {
        connection_t *conn = map_get(servers->connections, slot->server.name);
        if (!conn || !conn->tools)
            connection_refresh(slot_connection(servers, slot));
    }
    *LIST_PUSH(turn->arena, &turn->finds) = arena_strdup(turn->arena, job->id);
    turn->finding_since_ms = mcp->actor->peer->alarms.now_ms;
    session_servers_review_soon(servers);
}

const tool_ops_t mcp_find_tool = {.judge = judge, .run = run, .cancel = cancel};
