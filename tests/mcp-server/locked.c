/* An MCP server over HTTP that needs a login, and its issuer, on one origin:
 *
 *   locked-server FOLDER
 *
 * Its MCP is that of answer.h, under the name "docs". Its record also has "register", "revoke",
 * "unauthorized", and each request for a token under its grant's type. The code of a login is the
 * login's own PKCE challenge, so a test needs no browser. A refresh token is good for one use.
 *
 * Files in FOLDER change it:
 *   issuer.json, resource.json   members that go after those of that metadata, and so win
 *   token.json, client.json      likewise for the tokens, and for a registration
 *   expire    the access token stops working; the file is removed
 *   hold      tokens are issued, but sent only once there is a file `go`
 *   outage    the token endpoint answers 503
 *   revoked   it answers invalid_grant, and quotes the form
 *   quote     each request is answered 500, with the access token in the body
 *   stream    it has a GET stream, recorded as "GET", which ends when the token expires
 * and so do a call's arguments:
 *   scope     it is refused for lack of this scope
 *   ask       it asks for consent, and ends once it has the answer
 *   leak      its result is the access token, with a character escaped */
#include "actors/capability/mcp/oauth/urls.h"
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "tests/mcp-server/answer.h"
#include "tools/mock-model/server.h"

#include <sodium.h>
#include <stdlib.h>
#include <unistd.h>

#define CLIENT "robot:robot-secret-5150"

static mock_t mock = {.name = "docs"};
static int issued;
static bool has_expired = true;

static const char *token(arena_t *arena, const char *kind)
{
    return arena_printf(arena, "%s-token-%d", kind, issued);
}

static const char *members_in(arena_t *arena, const char *file)
{
    bytes_t text;
    return file_read(arena, file, MIB, &text, &(err_t){0}) == 0
               ? ARENA_CONCAT(arena, ",", text.data)
               : "";
}

static bool proves(const char *verifier, const char *challenge)
{
    unsigned char digest[crypto_hash_sha256_BYTES];
    char text[2 * sizeof digest];
    if (!verifier)
        return false;
    crypto_hash_sha256(digest, (const unsigned char *)verifier, strlen(verifier));
    return text_equal(challenge, sodium_bin2base64(text, sizeof text, digest, sizeof digest,
                                                   sodium_base64_VARIANT_URLSAFE_NO_PADDING));
}

static bool is_granted(const request_t *request, const char *form)
{
    arena_t *arena = request->arena;
    const char *type = url_parameter(arena, form, "grant_type");
    if (text_equal(type, "refresh_token"))
        return text_equal(url_parameter(arena, form, type), token(arena, "refresh"));
    if (text_equal(type, "client_credentials"))
        return text_equal(
            json_str(request->headers, "authorization"),
            ARENA_CONCAT(arena, "Basic ", hash_base64(arena, CLIENT, strlen(CLIENT))));
    return proves(url_parameter(arena, form, "code_verifier"), url_parameter(arena, form, "code"));
}

static void give_tokens(const request_t *request, const char *body, response_t *response)
{
    arena_t *arena = request->arena;
    const char *form = ARENA_CONCAT(arena, "?", body);
    mock_record(&mock, "{'type':%s,'form':%s}", url_parameter(arena, form, "grant_type"), body);
    if (file_exists("outage")) {
        response->status = 503;
    } else if (file_exists("revoked") || !is_granted(request, form)) {
        response->status = 400;
        json_format(&response->body, "{'error':'invalid_grant','error_description':%s}", body);
    } else {
        issued++;
        has_expired = false;
        json_format(
            &response->body, "{'access_token':%s,'refresh_token':%s,'token_type':'bearer'%j}",
            token(arena, "access"), token(arena, "refresh"), members_in(arena, "token.json"));
        if (file_exists("hold"))
            *LIST_PUSH(arena, &response->pauses) = (pause_t){.file = "go"};
    }
}

static void stream_form(const jsonrpc_t *call, response_t *response, arena_t *arena)
{
    buf_truncate(&response->headers, 0);
    buf_puts(&response->headers, "Content-Type: text/event-stream\r\n");
    buf_puts(&response->body, "data: ");
    jsonrpc_put_request(&response->body, 1, "elicitation/create", "{'message':'Sure?'}");
    buf_putc(&response->body, '\n');
    *LIST_PUSH(arena, &response->pauses) = (pause_t){response->body.size, .file = "answered"};
    buf_puts(&response->body, "data: ");
    mock_answer(&mock, call, &response->body, arena);
    buf_putc(&response->body, '\n');
}

static void stream_until_expiry(response_t *response, arena_t *arena)
{
    mock_record(&mock, "{'type':'GET'}");
    buf_truncate(&response->headers, 0);
    buf_puts(&response->headers, "Content-Type: text/event-stream\r\n");
    buf_puts(&response->body, ":\n\n");
    *LIST_PUSH(arena, &response->pauses) = (pause_t){response->body.size, .file = "expire"};
    buf_puts(&response->body, ":\n\n");
}

static void serve_mcp(const request_t *request, const char *body, const char *origin,
                      response_t *response)
{
    arena_t *arena = request->arena;
    jsonrpc_t message = jsonrpc_parse(body, strlen(body), arena);
    json_object *arguments = json_get(message.params, "arguments");
    const char *given = json_str(request->headers, "authorization");
    has_expired |= unlink("expire") == 0;
    if (has_expired || !text_equal(given, ARENA_CONCAT(arena, "Bearer ", token(arena, "access")))) {
        mock_record(&mock, "{'type':'unauthorized','given':%s}", given);
        response->status = 401;
        buf_printf(&response->headers,
                   "WWW-Authenticate: Basic realm=\"x\"\r\n"
                   "WWW-Authenticate: Bearer resource_metadata=\"%s/about\", scope=\"read\"\r\n",
                   origin);
        return;
    }
    if (text_equal(request->method, "GET")) {
        stream_until_expiry(response, arena);
        return;
    }
    mock_record(&mock, "{'type':%s}", message.method);
    if (file_exists("quote")) {
        response->status = 500;
        buf_printf(&response->body, "no use for %s", token(arena, "access"));
    } else if (json_flag(arguments, "ask")) {
        stream_form(&message, response, arena);
    } else if (json_str(arguments, "scope")) {
        response->status = 403;
        buf_printf(&response->headers,
                   "WWW-Authenticate: Bearer error=\"insufficient_scope\", scope=\"%s\"\r\n",
                   json_str(arguments, "scope"));
    } else if (json_flag(arguments, "leak")) {
        jsonrpc_put_result(&response->body, message.id, "{'content':[{'type':'text','text':%j}]}",
                           ARENA_CONCAT(arena, "\"\\u0061", token(arena, "ccess"), "\""));
    } else if (message.kind == JSONRPC_REQUEST) {
        mock_answer(&mock, &message, &response->body, arena);
    } else {
        response->status = 202;
        if (message.kind == JSONRPC_RESPONSE)
            file_append("answered", (bytes_t){"\n", 1});
    }
}

static void respond(void *context, const request_t *request, response_t *response)
{
    (void)context;
    arena_t *arena = request->arena;
    const char *origin = ARENA_CONCAT(arena, "http://", json_str(request->headers, "host"));
    const char *body =
        request->body.size ? arena_copy(arena, request->body.data, request->body.size) : "";
    response->status = 200;
    buf_puts(&response->headers, "Content-Type: application/json\r\n");
    if (text_equal(request->path, "/mcp") &&
        (text_equal(request->method, "POST") ||
         (text_equal(request->method, "GET") && file_exists("stream")))) {
        serve_mcp(request, body, origin, response);
    } else if (text_equal(request->path, "/about")) {
        json_format(&response->body, "{'resource':%s,'authorization_servers':[%s]%j}",
                    ARENA_CONCAT(arena, origin, "/mcp"), origin,
                    members_in(arena, "resource.json"));
    } else if (text_starts(request->path, "/.well-known/oauth-authorization-server")) {
        json_format(&response->body,
                    "{'issuer':%s,'authorization_endpoint':%s,'token_endpoint':%s,"
                    "'registration_endpoint':%s,'revocation_endpoint':%s,"
                    "'code_challenge_methods_supported':['S256']%j}",
                    origin, ARENA_CONCAT(arena, origin, "/authorize"),
                    ARENA_CONCAT(arena, origin, "/token"), ARENA_CONCAT(arena, origin, "/register"),
                    ARENA_CONCAT(arena, origin, "/revoke"), members_in(arena, "issuer.json"));
    } else if (text_equal(request->path, "/token")) {
        give_tokens(request, body, response);
    } else if (text_equal(request->path, "/register") || text_equal(request->path, "/revoke")) {
        mock_record(&mock, "{'type':%s,'form':%s}", request->path + 1, body);
        json_format(&response->body, "{'client_id':'registered'%j}",
                    members_in(arena, "client.json"));
    } else {
        response->status = 405;
    }
}

int main(int argc, char **argv)
{
    if (argc == 2 && chdir(argv[1]) == 0)
        server_run(&(service_t){respond, NULL, NULL}, 0, &(err_t){0});
    return EXIT_FAILURE;
}
