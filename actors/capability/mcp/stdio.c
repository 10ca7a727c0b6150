/* A server that is a command: it runs under a keeper, which holds both of its streams. */
#include "actors/capability/mcp/transport.h"
#include "proto/base/text.h"
#include "proto/os/log.h"
#include "store/config/redact.h"

enum {
    READ_SIZE_MAX = 256 * KIB, /* in one batch */
    RELEASE_SIZE_MIN = MIB,
    NOISE_COUNT_MAX = 10,
};

typedef struct {
    jsonrpc_reader_t reader;
    int64_t offset; /* what the reader has had */
    int64_t released;
    int noise_count;
    alarm_t reading;
} pipe_t;

static command_spec_t spec_of(const link_t *link, arena_t *arena)
{
    return command_spec_of_server(arena, link->server, link->cwd, link->secrets);
}

const char *stdio_last_words(const link_t *link, arena_t *arena)
{
    if (link->row.remote || !link->server)
        return "";
    excerpt_t end =
        keeper_stderr_tail(link->links->keepers, arena, link->row.id, LAST_WORDS_READ_SIZE);
    const char *text = redact_bytes(arena, link->secrets, end.bytes);
    return redact_last_words(arena, link->server, (bytes_t){text, strlen(text)});
}

static void on_ended(link_t *link, const claim_t *claim)
{
    arena_t *scratch = link->links->actor->scratch;
    command_spec_t spec = link->server ? spec_of(link, scratch) : (command_spec_t){0};
    link->fate = claim->cut == CUT_STOPPED      ? RESULT_CANCELLED
                 : claim->ending == ENDING_LOST ? RESULT_UNKNOWN
                                                : RESULT_ERROR;
    link_fail(link, "%s%s", command_spec_outcome(link->server ? &spec : NULL, claim, scratch),
              stdio_last_words(link, scratch));
}

/* `line` is the end of one that is no message. */
static void note_noise(link_t *link, arena_t *arena, bytes_t line, bool is_whole)
{
    pipe_t *self = link->wire;
    if (!link->server || self->noise_count == NOISE_COUNT_MAX)
        return;
    self->noise_count++;
    const char *text = is_whole ? arena_copy(arena, line.data, line.size) : "(a long one)";
    log_line("skipped a line of the server %s that is no message: %s",
             text_escaped(arena, link->row.name),
             text_escaped(arena, link_quote(link, arena, text)));
}

static void take(link_t *link, bytes_t input)
{
    pipe_t *self = link->wire;
    arena_t *arena = arena_new();
    jsonrpc_t message;
    for (bytes_t before = input; jsonrpc_next(&self->reader, &input, &message, arena);
         before = input) {
        bytes_t line = {before.data, before.size - input.size};
        if (message.kind == JSONRPC_MALFORMED)
            note_noise(link, arena, line, self->offset - (int64_t)before.size == link->taken);
        else
            link_receive(link, &message);
        link->taken = self->offset - (int64_t)input.size;
        arena_clear(arena);
    }
    /* What is not held need not be read again either. */
    if (!self->reader.line.size)
        link->taken = self->offset;
    arena_destroy(&arena);
}

static void read_on(void *context)
{
    link_t *link = context;
    pipe_t *self = link->wire;
    links_t *links = link->links;
    /* First, so that all that it wrote before its end is in the file. */
    claim_t claim = keeper_inspect(links->keepers, link->row.id);
    excerpt_t news = keeper_receive(links->keepers, links->actor->scratch, link->row.id,
                                    self->offset, READ_SIZE_MAX);
    self->offset += (int64_t)news.bytes.size;
    take(link, news.bytes);
    if (!link->holding && link->taken - link->row.offset >= RELEASE_SIZE_MIN)
        link_save(link);
    if (jsonrpc_is_endless(&self->reader))
        link_fail(link, "wrote a line with no end, far over the limit of %d MiB",
                  CONTENT_SIZE_MAX / MIB);
    else if (news.bytes.size && self->offset < news.file_size)
        peer_after(links->actor->peer, &self->reading, 1, read_on, link);
    else if (claim.phase != CLAIM_RUNNING)
        on_ended(link, &claim);
}

void stdio_on_change(void *context, const char *id)
{
    links_t *links = context;
    link_t *link = map_get(links->all, id);
    if (!link || link->shut || link->failure || !links->listening)
        return;
    pipe_t *self = link->wire;
    if (!alarm_is_set(&self->reading))
        peer_after(links->actor->peer, &self->reading, 0, read_on, link);
}

static void open_pipe(link_t *link, bool is_new)
{
    pipe_t *self = link->wire = mem_alloc(sizeof *self);
    self->offset = link->row.offset;
    if (!is_new)
        return;
    command_spec_t spec = spec_of(link, link->links->actor->scratch);
    err_t err;
    if (keeper_start(link->links->keepers, link->row.id, &spec, &err) != 0)
        link_fail(link, "could not start: %s", err.text);
}

static bool send_frame(link_t *link, const letter_t *letter)
{
    bytes_t frame = {letter->text, strlen(letter->text)};
    err_t err;
    if (keeper_send(link->links->keepers, link->row.id, letter->number, frame, &err) != 0)
        link_fail(link, "could not be written to: %s", err.text);
    return true;
}

static void release(link_t *link)
{
    pipe_t *self = link->wire;
    err_t ignored; /* it is tried again after the next commit */
    if (link->row.offset - self->released >= RELEASE_SIZE_MIN &&
        keeper_release(link->links->keepers, link->row.id, link->row.offset, &ignored) == 0)
        self->released = link->row.offset;
}

static void close_pipe(link_t *link, bool for_good)
{
    pipe_t *self = link->wire;
    alarm_cancel(&self->reading);
    jsonrpc_reader_free(&self->reader);
    free(self);
    if (for_good) {
        keeper_stop(link->links->keepers, link->row.id);
        keeper_remove(link->links->keepers, link->row.id);
    }
}

const transport_t stdio_transport = {
    .open = open_pipe, .send = send_frame, .on_saved = release, .close = close_pipe};
