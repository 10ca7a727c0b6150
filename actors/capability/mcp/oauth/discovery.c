/* From a server's URL to its issuer's endpoints: the server's challenge, its resource metadata (RFC
 * 9728), and the issuer's metadata (RFC 8414, or OpenID's). Every URL on the way comes from an
 * untrusted party, and is checked before it is used. */
#include "actors/capability/mcp/oauth/flow.h"
#include "actors/capability/mcp/oauth/urls.h"
#include "proto/base/text.h"

#define RESOURCE_METADATA "/.well-known/oauth-protected-resource"
#define ISSUER_METADATA "/.well-known/oauth-authorization-server"
#define OPENID_METADATA "/.well-known/openid-configuration"
#define NOT_SAFE "is neither https nor, like the server, on this machine"

enum { REDIRECT_COUNT_MAX = 5 };

static str_list_t texts_of(arena_t *arena, json_object *object, const char *key)
{
    json_object *array = json_get(object, key);
    str_list_t texts = {0};
    for (size_t i = 0; i < json_count(array); i++)
        if (json_is(json_at(array, i), json_type_string))
            *LIST_PUSH(arena, &texts) = json_object_get_string(json_at(array, i));
    return texts;
}

bool flow_supports(const flow_t *self, const char *key, const char *value)
{
    str_list_t values = texts_of(self->arena, self->metadata, key);
    return str_list_has(&values, value);
}

/* Documents. */

static void on_place(flow_t *self);

static void get(flow_t *self, const char *url)
{
    str_t accept = "Accept: application/json";
    if (url_is_safe(self->arena, url, self->server->url))
        flow_ask(self, (http_request_t){"GET", url, .headers = LIST_ONE(&accept)}, on_place);
    else
        flow_fail(self, "its metadata is at %s, which " NOT_SAFE, url);
}

/* Tries the places in turn. `on_document` gets the first that has one in `json`, or else NULL. */
static void try_next_place(flow_t *self)
{
    self->json = NULL;
    if (!self->places.count) {
        self->on_document(self);
        return;
    }
    const char *url = *self->places.items;
    LIST_DROP(&self->places, self->places.items);
    get(self, url);
}

/* These requests carry no secret, so they may follow a redirect. One that cannot be followed, as
 * to a site's login page, only means that the document is elsewhere. */
static void on_place(flow_t *self)
{
    arena_t *arena = self->arena;
    const char *location = exchange_header(self->exchange, "Location");
    if (location && *location == '/')
        location = ARENA_CONCAT(arena, url_origin(arena, self->url), location);
    if (self->status / 100 == 3 && url_is_safe(arena, location, self->server->url) &&
        self->redirect_count++ < REDIRECT_COUNT_MAX)
        get(self, location);
    else if (self->status / 100 == 5)
        flow_fail_refused(self, "to give its metadata");
    else if (self->status / 100 == 2 &&
             (json_get(self->json, "resource") || json_get(self->json, "authorization_servers") ||
              json_get(self->json, "token_endpoint")))
        self->on_document(self);
    else
        try_next_place(self);
}

static void add_place(flow_t *self, const char *url, const char *before, const char *after)
{
    str_list_add(&self->places,
                 ARENA_CONCAT(self->arena, url_origin(self->arena, url), before, after),
                 self->arena);
}

/* The issuer. */

/* RFC 8414 wants the two the same. But many issuers differ by a last slash, and some, such as
 * Atlassian's, name their root in a tenant's metadata. Neither lets one origin pass for another. */
static bool is_same_issuer(arena_t *arena, const char *named, const char *expected)
{
    return named && url_is_within(arena, expected, named);
}

/* The issuer or the token endpoint's origin that the configured client was used with before, if the
 * metadata now names another; otherwise NULL. The endpoint counts too, since it gets the client's
 * secret, and metadata may claim any issuer's name. */
static const char *earlier_issuer(const flow_t *self)
{
    arena_t *arena = self->arena;
    grant_t earlier = logins_get(self->auth->logins, arena, self->name).grant;
    if (!self->server->oauth.client_id || !earlier.issuer)
        return NULL;
    if (!text_equal(earlier.issuer, self->grant.issuer))
        return earlier.issuer;
    const char *origin = earlier.token_url ? url_origin(arena, earlier.token_url) : NULL;
    const char *token_url = json_str(self->metadata, "token_endpoint");
    return text_equal(origin, url_origin(arena, token_url)) ? NULL : origin;
}

/* By 2025-03-26, a server with no metadata at all has these endpoints. */
static json_object *default_metadata(const flow_t *self)
{
    arena_t *arena = self->arena;
    const char *origin = self->grant.issuer;
    buf_t text = {0};
    json_format(&text,
                "{'authorization_endpoint':%s,'token_endpoint':%s,'registration_endpoint':%s}",
                ARENA_CONCAT(arena, origin, "/authorize"), ARENA_CONCAT(arena, origin, "/token"),
                ARENA_CONCAT(arena, origin, "/register"));
    return json_parse_object(arena, buf_finish(&text, arena));
}

/* The key of an endpoint that must not be used, or NULL. */
static const char *unsafe_endpoint(const flow_t *self)
{
    static const char *const keys[] = {"token_endpoint", "authorization_endpoint",
                                       "registration_endpoint", "revocation_endpoint"};
    for (size_t i = 0; i < ARRAY_COUNT(keys); i++) {
        const char *url = json_str(self->metadata, keys[i]);
        if (url && !url_is_safe(self->arena, url, self->server->url))
            return keys[i];
    }
    return NULL;
}

static void use_issuer(flow_t *self)
{
    grant_t *grant = &self->grant;
    grant->token_url = json_str(self->metadata, "token_endpoint");
    grant->revocation_url = json_str(self->metadata, "revocation_endpoint");
    grant->client_id = self->server->oauth.client_id;
    grant->is_machine = flow_client_secret(self) &&
                        flow_supports(self, "grant_types_supported", "client_credentials") &&
                        !(flow_supports(self, "grant_types_supported", "authorization_code") &&
                          json_str(self->metadata, "authorization_endpoint"));
    const char *methods = "token_endpoint_auth_methods_supported";
    if (flow_supports(self, methods, "client_secret_post") &&
        !flow_supports(self, methods, "client_secret_basic"))
        grant->auth_method = "client_secret_post";
    self->on_discovered(self);
}

static void on_issuer_metadata(flow_t *self)
{
    arena_t *arena = self->arena;
    const char *expected = self->grant.issuer, *named = json_str(self->json, "issuer");
    self->metadata = self->json ? self->json : default_metadata(self);
    self->grant.issuer = named ? named : expected;
    if (!self->json && !self->is_legacy)
        flow_fail(self, "its authorization server %s publishes no metadata", expected);
    else if (!self->json && !self->is_challenged)
        flow_fail(self, "it asks for no login, and offers none");
    else if (!self->is_legacy && !is_same_issuer(arena, named, expected))
        flow_fail(self, "the metadata of %s is that of another issuer, %s", expected,
                  named ? named : "with no name");
    else if (!json_str(self->metadata, "token_endpoint"))
        flow_fail(self, "the metadata of %s has no `token_endpoint`", expected);
    else if (unsafe_endpoint(self))
        flow_fail(self, "the `%s` of %s " NOT_SAFE, unsafe_endpoint(self), expected);
    else if (earlier_issuer(self))
        flow_fail(self,
                  "its `clientId` is for %s, and it now names the issuer %s with tokens at %s; if "
                  "that is right, run `troupe mcp logout %s` first",
                  earlier_issuer(self), self->grant.issuer,
                  json_str(self->metadata, "token_endpoint"), self->server->name);
    else
        use_issuer(self);
}

static void find_issuer(flow_t *self, const char *issuer)
{
    const char *path = url_path(self->arena, issuer);
    self->grant.issuer = issuer;
    self->places = (str_list_t){0};
    add_place(self, issuer, ISSUER_METADATA, path);
    add_place(self, issuer, OPENID_METADATA, path);
    add_place(self, issuer, path, OPENID_METADATA);
    self->on_document = on_issuer_metadata;
    try_next_place(self);
}

/* The resource. */

static void choose_scopes(flow_t *self)
{
    arena_t *arena = self->arena;
    login_t login = logins_get(self->auth->logins, arena, self->name);
    str_list_t supported = texts_of(arena, self->json, "scopes_supported");
    const str_list_t choices[] = {self->server->oauth.scopes, self->challenge.scopes, login.hinted,
                                  supported};
    for (size_t i = 0; i < ARRAY_COUNT(choices) && !self->grant.scopes.count; i++)
        scopes_add(arena, &self->grant.scopes, &choices[i]);
    scopes_add(arena, &self->grant.scopes, &login.wanted);
}

static void on_resource_metadata(flow_t *self)
{
    arena_t *arena = self->arena;
    const char *url = self->server->url, *resource = json_str(self->json, "resource");
    str_list_t issuers = texts_of(arena, self->json, "authorization_servers");
    choose_scopes(self);
    /* The URL's query may be a secret, and is none of the issuer's business. */
    self->grant.resource = resource ? resource : arena_copy(arena, url, strcspn(url, "?#"));
    self->is_legacy = !issuers.count;
    if (!url_is_within(arena, url, self->grant.resource))
        flow_fail(self, "its metadata is that of another resource, %s; check its `url`", resource);
    else
        find_issuer(self, issuers.count ? *issuers.items : url_origin(arena, url));
}

static void on_probed(flow_t *self)
{
    arena_t *arena = self->arena;
    const char *url = self->server->url;
    login_t login = logins_get(self->auth->logins, arena, self->name);
    self->challenge =
        challenge_parse(arena, exchange_header_list(self->exchange, "WWW-Authenticate", arena));
    self->is_challenged = self->status == 401 || login.is_challenged;
    const char *named = self->challenge.metadata_url;
    if (named || login.metadata_url)
        *LIST_PUSH(arena, &self->places) = named ? named : login.metadata_url;
    add_place(self, url, RESOURCE_METADATA, url_path(arena, url));
    add_place(self, url, RESOURCE_METADATA, "");
    self->on_document = on_resource_metadata;
    try_next_place(self);
}

/* The probe lists tools: `initialize` is often open to all, and would leave a session behind. */
void flow_discover(flow_t *self, step_fn *then)
{
    static const char probe[] = "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"tools/list\"}";
    arena_t *arena = self->arena;
    const char *url = self->server->url;
    if (!url_is_safe(arena, url_origin(arena, url), url)) {
        flow_fail(self, "its token would cross the network in the clear; give it an https `url`");
        return;
    }
    http_request_t request = {.url = url, .body = {probe, strlen(probe)}};
    LIST_PUSH_ALL(arena, &request.headers, &self->server->headers);
    *LIST_PUSH(arena, &request.headers) = "Content-Type: application/json";
    *LIST_PUSH(arena, &request.headers) = "Accept: application/json, text/event-stream";
    self->on_discovered = then;
    flow_ask(self, request, on_probed);
}
