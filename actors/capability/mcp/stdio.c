/* The stdio transport. The server runs under a keeper, which spools its input and output in files,
 * so that it outlives this actor. */
#include "actors/capability/mcp/transport.h"
#include "proto/base/text.h"
#include "proto/os/log.h"
#include "store/config/redact.h"
#include "store/project/trust.h"

enum {
    READ_SIZE_MAX = 256 * KIB, /* in one batch */
    RELEASE_SIZE_MIN = MIB,
    MALFORMED_COUNT_MAX = 10,
};

typedef struct {
    jsonrpc_reader_t reader;
    int64_t offset; /* how much of the output the reader has consumed */
    int64_t released;
    int malformed_count;
    alarm_t reading;
} pipe_t;

static command_spec_t spec_of(const connection_t *conn, arena_t *arena)
{
    return command_spec_of_server(arena, conn->server, conn->cwd, conn->secrets);
}

const char *stdio_stderr_tail(const connection_t *conn, arena_t *arena)
{
    if (conn->row.remote || !conn->server)
        return "";
    excerpt_t end =
        keeper_stderr_tail(conn->pool->keepers, arena, conn->row.id, STDERR_TAIL_READ_SIZE);
    const char *text = redact_bytes(arena, conn->secrets, end.bytes);
    return redact_stderr_tail(arena, conn->server, (bytes_t){text, strlen(text)});
}

static void on_ended(connection_t *conn, const claim_t *claim)
{
    arena_t *scratch = conn->pool->actor->scratch;
    command_spec_t spec = conn->server ? spec_of(conn, scratch) : (command_spec_t){0};
    conn->exit_result = claim->cut == CUT_STOPPED      ? RESULT_CANCELLED
                        : claim->ending == ENDING_LOST ? RESULT_UNKNOWN
                                                       : RESULT_ERROR;
    connection_fail(conn, "%s%s", command_spec_outcome(conn->server ? &spec : NULL, claim, scratch),
                    stdio_stderr_tail(conn, scratch));
}

/* Logs a line that is not JSON-RPC. Unless `is_whole`, `line` is only its end. */
static void log_malformed(connection_t *conn, arena_t *arena, bytes_t line, bool is_whole)
{
    pipe_t *self = conn->transport_state;
    if (!conn->server || self->malformed_count == MALFORMED_COUNT_MAX)
        return;
    self->malformed_count++;
    const char *text = is_whole ? arena_copy(arena, line.data, line.size) : "(a long one)";
    log_line("skipped a line of the server %s that is no message: %s",
             text_escaped(arena, conn->row.name),
             text_escaped(arena, connection_quote(conn, arena, text)));
}

static void take(connection_t *conn, bytes_t input)
{
    pipe_t *self = conn->transport_state;
    arena_t *arena = arena_new();
    jsonrpc_t message;
    for (bytes_t before = input; jsonrpc_next(&self->reader, &input, &message, arena);
         before = input) {
        bytes_t line = {before.data, before.size - input.size};
        bool is_whole = self->offset - (int64_t)before.size == conn->taken;
        /* A reply is saved with the place after its request, or a successor would reply again. */
        conn->taken = self->offset - (int64_t)input.size;
        if (message.kind == JSONRPC_MALFORMED)
            log_malformed(conn, arena, line, is_whole);
        else if (message.kind != JSONRPC_REQUEST || conn->taken > conn->row.served)
            connection_receive(conn, &message);
        arena_clear(arena);
    }
    /* With no partial line buffered, a successor need not read any of this again. */
    if (!self->reader.line.size)
        conn->taken = self->offset;
    arena_destroy(&arena);
}

static void read_output(void *context)
{
    connection_t *conn = context;
    pipe_t *self = conn->transport_state;
    pool_t *pool = conn->pool;
    /* Read the claim first, so that if the server has ended, all its output is in the file. */
    claim_t claim = keeper_inspect(pool->keepers, conn->row.id);
    excerpt_t output = keeper_receive(pool->keepers, pool->actor->scratch, conn->row.id,
                                      self->offset, READ_SIZE_MAX);
    self->offset += (int64_t)output.bytes.size;
    take(conn, output.bytes);
    if (!conn->answer_unlogged && conn->taken - conn->row.offset >= RELEASE_SIZE_MIN)
        connection_save(conn);
    if (jsonrpc_is_endless(&self->reader))
        connection_fail(conn, "wrote a line with no end, far over the limit of %d MiB",
                        CONTENT_SIZE_MAX / MIB);
    else if (output.bytes.size && self->offset < output.file_size)
        peer_after(pool->actor->peer, &self->reading, 1, read_output, conn);
    else if (claim.phase != CLAIM_RUNNING)
        on_ended(conn, &claim);
}

void stdio_on_change(void *context, const char *id)
{
    pool_t *pool = context;
    connection_t *conn = map_get(pool->all, id);
    if (!conn || conn->shut || conn->failure || !pool->listening)
        return;
    pipe_t *self = conn->transport_state;
    if (!alarm_is_set(&self->reading))
        peer_after(pool->actor->peer, &self->reading, 0, read_output, conn);
}

static void open_pipe(connection_t *conn, bool is_new)
{
    pipe_t *self = conn->transport_state = mem_alloc(sizeof *self);
    self->offset = conn->row.offset;
    if (!is_new)
        return;
    arena_t *scratch = conn->pool->actor->scratch;
    const char *changed = trust_broken_seal(scratch, conn->server, conn->cwd);
    command_spec_t spec = spec_of(conn, scratch);
    err_t err;
    if (changed)
        connection_fail(conn, "was not started: %s is not as you trusted it; see `troupe trust`",
                        changed);
    else if (keeper_start(conn->pool->keepers, conn->row.id, &spec, &err) != 0)
        connection_fail(conn, "could not start: %s", err.text);
}

static bool send_frame(connection_t *conn, const outgoing_t *message)
{
    bytes_t frame = {message->text, strlen(message->text)};
    err_t err;
    if (keeper_send(conn->pool->keepers, conn->row.id, message->number, frame, &err) != 0)
        connection_fail(conn, "could not be written to: %s", err.text);
    return true;
}

static void release(connection_t *conn)
{
    pipe_t *self = conn->transport_state;
    err_t ignored; /* it is tried again after the next commit */
    if (conn->row.offset - self->released >= RELEASE_SIZE_MIN &&
        keeper_release(conn->pool->keepers, conn->row.id, conn->row.offset, &ignored) == 0)
        self->released = conn->row.offset;
}

static void close_pipe(connection_t *conn, bool for_good)
{
    pipe_t *self = conn->transport_state;
    alarm_cancel(&self->reading);
    jsonrpc_reader_free(&self->reader);
    free(self);
    if (for_good)
        keeper_discard(conn->pool->keepers, conn->row.id);
}

const transport_t stdio_transport = {
    .open = open_pipe, .send = send_frame, .on_saved = release, .close = close_pipe};
