#include "actors/capability/mcp/endpoint.h"

#include "proto/base/text.h"
#include "store/config/settings.h"

#include <strings.h>

#define EVENT_STREAM "text/event-stream"

enum { TOKEN_SIZE_MAX = 4 * KIB };

bool endpoint_is_token(const char *text)
{
    if (!text)
        return false;
    for (const char *at = text; *at; at++)
        if ((unsigned char)*at < ' ')
            return false;
    return !text_is_blank(text) && strlen(text) <= TOKEN_SIZE_MAX;
}

bool endpoint_is_stream(const exchange_t *exchange)
{
    const char *type = exchange_header(exchange, "Content-Type");
    return exchange_status(exchange) / 100 == 2 && type &&
           !strncasecmp(type, EVENT_STREAM, strlen(EVENT_STREAM));
}

void endpoint_address(const connection_t *conn, http_request_t *request)
{
    arena_t *scratch = conn->pool->actor->scratch;
    str_list_t *headers = &request->headers;
    LIST_PUSH_ALL(scratch, headers, &conn->server->headers);
    *LIST_PUSH(scratch, headers) = "Accept: application/json, " EVENT_STREAM;
    if (conn->version)
        *LIST_PUSH(scratch, headers) =
            arena_printf(scratch, "MCP-Protocol-Version: %s", conn->version);
    if (conn->row.token)
        *LIST_PUSH(scratch, headers) = arena_printf(scratch, "Mcp-Session-Id: %s", conn->row.token);
    request->url = conn->server->url;
    request->proxy = settings_proxy(scratch, &conn->secrets->env, request->url);
    request->no_proxy = conn->secrets->no_proxy;
    request->ca_file = conn->secrets->ca_file;
}
