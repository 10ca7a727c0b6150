#include "actors/proxy/exchange.h"

#include "proto/base/number.h"
#include "proto/base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>

#define CRLF "\r\n"
#define CLOSE "Connection: close" CRLF
#define BLANKS " \t"

enum { HTTP_PORT = 80, CHUNK_DIGIT_COUNT_MAX = 15 };

typedef struct {
    const char *name;
    const char *value;
} header_field_t;

typedef struct {
    char *start; /* the first line */
    LIST_OF(header_field_t) fields;
} head_t;

static bool is_token(const char *text)
{
    for (const char *at = text; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("!#$%&'*+-.^_`|~", *at))
            return false;
    return *text;
}

static bool is_named(const header_field_t *field, const char *name)
{
    return strcasecmp(field->name, name) == 0;
}

/* Whether the field is for one hop, and so is not passed on. An upgrade is for all of them. */
static bool is_for_hop(const header_field_t *field, bool is_upgrade)
{
    return strncasecmp(field->name, "Proxy-", strlen("Proxy-")) == 0 ||
           is_named(field, "Keep-Alive") ||
           (!is_upgrade && (is_named(field, "Connection") || is_named(field, "Upgrade")));
}

/* The size of the first line with its end, or 0 if it has none yet. */
static size_t line_size(bytes_t bytes)
{
    const char *end = memchr(bytes.data, '\n', bytes.size);
    return end ? (size_t)(end - bytes.data) + 1 : 0;
}

static bool is_empty_line(const char *line, size_t size)
{
    return size == 1 || (size == 2 && *line == '\r');
}

static void skip(bytes_t *bytes, size_t size)
{
    bytes->data += size;
    bytes->size -= size;
}

/* The size of a head with the empty line that ends it, or 0 if that has not come. */
static size_t head_size(bytes_t bytes)
{
    bytes_t rest = {bytes.data, MIN(bytes.size, HEAD_SIZE_MAX)};
    for (size_t size; (size = line_size(rest)); skip(&rest, size))
        if (is_empty_line(rest.data, size))
            return (size_t)(rest.data - bytes.data) + size;
    return 0;
}

static int add_line(arena_t *arena, head_t *head, bytes_t bytes, err_t *err)
{
    while (bytes.size && bytes.data[bytes.size - 1] &&
           strchr(BLANKS CRLF, bytes.data[bytes.size - 1]))
        bytes.size--;
    for (size_t i = 0; i < bytes.size; i++)
        if (iscntrl((unsigned char)bytes.data[i]) && bytes.data[i] != '\t')
            return err_set(err, "its head has a control character");
    char *line = arena_copy(arena, bytes.data, bytes.size);
    if (!head->start) {
        head->start = line;
        return 0;
    }
    const char *name = strsep(&line, ":");
    if (!line || !is_token(name))
        return err_set(err, "a line of its head is not NAME: VALUE");
    *LIST_PUSH(arena, &head->fields) = (header_field_t){name, line + strspn(line, BLANKS)};
    return 0;
}

/* Takes a head, if a whole one has come. Otherwise `head->start` stays NULL. */
static int take_head(arena_t *arena, bytes_t *input, head_t *head, err_t *err)
{
    for (size_t size; (size = line_size(*input)) && is_empty_line(input->data, size);)
        skip(input, size);
    bytes_t lines = {input->data, head_size(*input)};
    if (!lines.size && input->size >= HEAD_SIZE_MAX)
        return err_set(err, "its head is longer than %d KiB", HEAD_SIZE_MAX / KIB);
    skip(input, lines.size);
    for (size_t size; (size = line_size(lines)) < lines.size; skip(&lines, size))
        if (add_line(arena, head, (bytes_t){lines.data, size}, err) != 0)
            return -1;
    return 0;
}

static bool is_version(const char *text)
{
    return text_equal(text, "HTTP/1.1") || text_equal(text, "HTTP/1.0");
}

static int read_url(exchange_t *self, const char *url, err_t *err)
{
    if (strncasecmp(url, "http://", strlen("http://")) != 0)
        return err_set(err, "its target must be a whole http:// URL; for https, use CONNECT");
    url += strlen("http://");
    size_t size = strcspn(url, "/?#");
    const char *authority = arena_copy(self->arena, url, size);
    const char *user_end = strrchr(authority, '@');
    const char *host = user_end ? user_end + 1 : authority;
    const char *path = url + size;
    self->path =
        arena_printf(self->arena, "%s%.*s", *path == '/' ? "" : "/", (int)strcspn(path, "#"), path);
    if (destination_parse(self->arena, host, HTTP_PORT, &self->destination, err) != 0)
        return -1;

    /* The next hop gets the spelling that was judged. */
    destination_t judged = self->destination;
    judged.port = judged.port == HTTP_PORT ? 0 : judged.port;
    self->authority = destination_text(self->arena, &judged);
    return 0;
}

static int read_request_line(exchange_t *self, char *line, err_t *err)
{
    self->method = strsep(&line, " ");
    const char *target = strsep(&line, " ");
    self->version = line;
    if (!is_token(self->method) || !is_version(self->version) || strchr(target, '\t'))
        return err_set(err, "its first line is not METHOD TARGET HTTP/1.1");
    self->is_connect = text_equal(self->method, "CONNECT");
    return self->is_connect ? destination_parse(self->arena, target, 0, &self->destination, err)
                            : read_url(self, target, err);
}

static reading_t after_request(const exchange_t *self)
{
    if (self->is_upgrade && self->down.reading == READING_HEAD)
        return READING_HELD;
    return self->is_upgrade ? READING_RAW : READING_NOTHING;
}

/* Finds how the request's body ends. A request that leaves a doubt about that is refused. */
static int read_framing(exchange_t *self, const head_t *head, err_t *err)
{
    reading_t reading = after_request(self);
    size_t count = 0;
    LIST_EACH (field, &head->fields) {
        if (is_named(field, "Transfer-Encoding")) {
            if (strcasecmp(field->value, "chunked") != 0 || !text_equal(self->version, "HTTP/1.1"))
                return err_set(err, "only chunked, in HTTP/1.1, can be its Transfer-Encoding");
            reading = READING_CHUNK_SIZE;
            count++;
        } else if (is_named(field, "Content-Length")) {
            if (!number_parse(field->value, 0, INT64_MAX, &self->up.left))
                return err_set(err, "its Content-Length is not a number");
            reading = self->up.left ? READING_BODY : reading;
            count++;
        }
    }
    if (count > 1)
        return err_set(err, "it has more than one Content-Length or Transfer-Encoding");
    self->up.reading = reading;
    return 0;
}

static int read_request(exchange_t *self, const head_t *head, err_t *err)
{
    if (read_request_line(self, head->start, err) != 0)
        return -1;
    if (self->is_connect) {
        self->up.reading = self->down.reading = READING_RAW;
        return 0;
    }
    LIST_EACH (field, &head->fields)
        if (is_named(field, "Connection") && strcasestr(field->value, "upgrade"))
            self->is_upgrade = true;
    buf_t fields = {0};
    LIST_EACH (field, &head->fields)
        if (!is_for_hop(field, self->is_upgrade) && !is_named(field, "Host"))
            buf_printf(&fields, "%s: %s" CRLF, field->name, field->value);
    buf_puts(&fields, self->is_upgrade ? "" : CLOSE);
    self->fields = buf_finish(&fields, self->arena);
    return read_framing(self, head, err);
}

/* Reads a line of a chunked body. Extensions and trailers are dropped, as any hop may do. */
static int read_chunk_line(exchange_t *self, bytes_t line, err_t *err)
{
    flow_t *up = &self->up;
    bool is_empty = is_empty_line(line.data, line.size);
    if (up->reading == READING_CHUNK_SIZE) {
        size_t count = strspn(line.data, "0123456789abcdefABCDEF");
        if (!count || count > CHUNK_DIGIT_COUNT_MAX || !line.data[count] ||
            !strchr(";" BLANKS CRLF, line.data[count]))
            return err_set(err, "a chunk of its body has no size");
        up->left = strtoll(line.data, NULL, 16);
        up->reading = up->left ? READING_CHUNK : READING_TRAILER;
        buf_printf(&up->out, "%jx" CRLF, (uintmax_t)up->left);
    } else if (is_empty) {
        up->reading = up->reading == READING_TRAILER ? after_request(self) : READING_CHUNK_SIZE;
        buf_puts(&up->out, CRLF);
    } else if (up->reading == READING_CHUNK_END) {
        return err_set(err, "a chunk of its body is longer than its size");
    }
    return 0;
}

static void pass(flow_t *flow, bytes_t *input, size_t size)
{
    buf_add(&flow->out, input->data, size);
    skip(input, size);
}

/* A step takes what it can act on from the input, which may be nothing. */
typedef int step_fn(exchange_t *self, bytes_t *input, err_t *err);

static int step_up(exchange_t *self, bytes_t *input, err_t *err)
{
    flow_t *up = &self->up;
    switch (up->reading) {
    case READING_HEAD: {
        head_t head = {0};
        if (take_head(self->arena, input, &head, err) != 0)
            return -1;
        return head.start ? read_request(self, &head, err) : 0;
    }
    case READING_BODY:
    case READING_CHUNK: {
        size_t size = (size_t)MIN(up->left, (int64_t)input->size);
        pass(up, input, size);
        up->left -= (int64_t)size;
        if (!up->left)
            up->reading = up->reading == READING_CHUNK ? READING_CHUNK_END : after_request(self);
        return 0;
    }
    case READING_CHUNK_SIZE:
    case READING_CHUNK_END:
    case READING_TRAILER: {
        bytes_t line = {input->data,
                        line_size((bytes_t){input->data, MIN(input->size, HEAD_SIZE_MAX)})};
        if (!line.size && input->size >= HEAD_SIZE_MAX)
            return err_set(err, "a line of its chunked body is too long");
        skip(input, line.size);
        return line.size ? read_chunk_line(self, line, err) : 0;
    }
    case READING_RAW:
        pass(up, input, input->size);
        break;
    case READING_NOTHING:
        skip(input, input->size);
        break;
    case READING_HELD:
        break;
    }
    return 0;
}

static int feed(exchange_t *self, flow_t *flow, step_fn *step, bytes_t bytes, err_t *err)
{
    buf_add(&flow->unread, bytes.data, bytes.size);
    bytes_t input = {flow->unread.data, flow->unread.size};
    for (size_t before = 0; input.size && input.size != before;) {
        before = input.size;
        if (step(self, &input, err) != 0)
            return -1;
    }
    buf_consume(&flow->unread, flow->unread.size - input.size);
    return 0;
}

int exchange_from_client(exchange_t *self, bytes_t bytes, err_t *err)
{
    return feed(self, &self->up, step_up, bytes, err);
}

static int read_response(exchange_t *self, const head_t *head, err_t *err)
{
    const char *code = strchr(head->start, ' ');
    if (!text_starts(head->start, "HTTP/1.") || !code || strspn(++code, "0123456789") != 3)
        return err_set(err, "its first line is not HTTP/1.1 STATUS");
    bool switches = text_starts(code, "101");
    bool is_final = *code != '1';
    if (switches && !self->is_upgrade)
        return err_set(err, "it is an upgrade that was not asked for");

    buf_t *out = &self->down.out;
    buf_printf(out, "%s%s" CRLF, head->start, code[3] ? "" : " ");
    LIST_EACH (field, &head->fields)
        if (!is_for_hop(field, switches))
            buf_printf(out, "%s: %s" CRLF, field->name, field->value);
    buf_puts(out, is_final ? CLOSE CRLF : CRLF);
    if (!is_final && !switches)
        return 0;
    self->is_upgrade = switches;
    self->down.reading = READING_RAW;
    if (self->up.reading != READING_HELD)
        return 0;
    self->up.reading = after_request(self);
    return exchange_from_client(self, (bytes_t){0}, err);
}

static int step_down(exchange_t *self, bytes_t *input, err_t *err)
{
    if (self->down.reading == READING_RAW) {
        pass(&self->down, input, input->size);
        return 0;
    }
    /* A server may send any number of interim responses, so none is kept. */
    arena_t *arena = arena_new();
    head_t head = {0};
    int result = take_head(arena, input, &head, err);
    if (result == 0 && head.start)
        result = read_response(self, &head, err);
    arena_destroy(&arena);
    return result;
}

int exchange_from_server(exchange_t *self, bytes_t bytes, err_t *err)
{
    return feed(self, &self->down, step_down, bytes, err);
}

void exchange_begin(exchange_t *self, const char *proxy_fields)
{
    if (self->is_connect) {
        buf_puts(&self->down.out, "HTTP/1.1 200 Connection established" CRLF CRLF);
        return;
    }
    buf_t request = {0};
    buf_printf(&request, "%s %s%s%s %s" CRLF "Host: %s" CRLF "%s%s" CRLF, self->method,
               proxy_fields ? "http://" : "", proxy_fields ? self->authority : "", self->path,
               self->version, self->authority, proxy_fields ? proxy_fields : "", self->fields);
    buf_add(&request, self->up.out.data, self->up.out.size);
    buf_free(&self->up.out);
    self->up.out = request;
}

void exchange_answer(exchange_t *self, const char *status, const char *text)
{
    buf_printf(&self->down.out,
               "HTTP/1.1 %s" CRLF "Content-Type: text/plain; charset=utf-8" CRLF
               "Content-Length: %zu" CRLF CLOSE CRLF "%s\n",
               status, strlen(text) + 1, text);
    self->up.reading = self->down.reading = READING_NOTHING;
    buf_free(&self->up.unread);
    buf_free(&self->up.out);
}

void exchange_free(exchange_t *self)
{
    buf_free(&self->up.unread);
    buf_free(&self->up.out);
    buf_free(&self->down.unread);
    buf_free(&self->down.out);
}
