/* Tells from a command's output whether the sandbox has made it fail. An error that is common
 * elsewhere counts only with a path or a port that is there for the user, and not for the command.
 */
#include "actors/capability/shell/sandbox/parts.h"
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "proto/policy/resolve.h"
#include "store/process/bubblewrap.h"

#include <arpa/inet.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { LOOKUP_COUNT_MAX = 500, PORT_MAX = 65535, SHOWN_SIZE_MAX = 120 };

static const char *const read_only[] = {"read-only file system", "EROFS", NULL};
static const char *const busy[] = {"resource busy", "EBUSY", NULL};
static const char *const unreadable[] = {
    "permission denied", "no such file", "EACCES",  "ENOENT",       "not found", "not exist",
    "cannot open",       "can't open",   "connect", "regular file", "file type", NULL};
static const char *const forbidden[] = {"permission denied", "EACCES", NULL};
static const char *const offline[] = {"network is unreachable",
                                      "could not resolve",
                                      "failure in name resolution",
                                      "ENETUNREACH",
                                      "EAI_AGAIN",
                                      "temporary failure resolving",
                                      NULL};
static const char *const refused[] = {"connection refused", "failed to connect", "ECONNREFUSED",
                                      NULL};
static const char *const local[] = {"localhost", "127.", "::1", NULL};
static const char *const no_agent[] = {"connecting to agent", "connect to bus",
                                       "connection to your authentication agent", NULL};
static const char *const no_root[] = {"\"no new privileges\"", "must be owned by uid 0", NULL};
static const char *const killers[] = {"pkill ", "killall ", "fuser -k", NULL};
static const char *const no_process[] = {") - No such process", NULL};

typedef struct {
    arena_t *arena;
    const baseline_t *baseline;
    const bounds_t *bounds;
    int lookup_count;
} reader_t;

static bool has_any(const char *text, const char *const *phrases)
{
    while (*phrases && !strcasestr(text, *phrases))
        phrases++;
    return *phrases;
}

/* Why the command cannot have what is at this path outside, or NULL. */
static const char *obstacle(const reader_t *self, const char *real, bool to_change)
{
    const bound_t *nearest = bounds_nearest(self->bounds, real);
    struct stat info;
    if (lstat(real, &info) != 0)
        return NULL;
    if (nearest && nearest->access == ACCESS_HIDDEN)
        return "is hidden";
    if (to_change) {
        LIST_EACH (bound, self->bounds)
            if (bound->access >= ACCESS_GUARDED && file_below(real, bound->path))
                return "is protected";
        return NULL;
    }
    if (S_ISSOCK(info.st_mode) && !(nearest && nearest->access == ACCESS_WRITE))
        return "is a socket of the user's, and out of reach";
    if (nearest && nearest->path[1])
        return NULL;
    if (text_starts(real, "/tmp/") &&
        !file_exists(ARENA_CONCAT(self->arena, self->baseline->tmp, real + strlen("/tmp"))))
        return "is in the machine's /tmp, and the session has its own";
    return text_starts(real, "/run/") && !text_starts(real, "/run/media/") ? "is hidden" : NULL;
}

/* Whether root needs its capabilities to read the path, or in the workspace to write or make it. */
static bool is_another_users(const reader_t *self, const char *real)
{
    if (self->baseline->read_only || bounds_access(self->bounds, real) != ACCESS_WRITE)
        return bubblewrap_loses_access(real, R_OK);
    return bubblewrap_loses_access(real, R_OK | W_OK) ||
           bubblewrap_loses_access(file_parent(self->arena, real), W_OK | X_OK);
}

static const char *blocked_path_in(reader_t *self, const char *text, bool to_change)
{
    arena_t *arena = self->arena;
    char *rest = text_replace(arena, text_replace(arena, text, "‘", " "), "’", " ");
    for (const char *word; (word = strsep(&rest, " \t\n:;,'\"`()<>|=&"));) {
        if (!*word || text_equal(word, ".") || self->lookup_count++ > LOOKUP_COUNT_MAX)
            continue;
        const char *path = resolve_tilde(arena, self->baseline->home, word);
        const char *real = resolve_real(arena, self->baseline->folder, path, &(err_t){0});
        const char *why = real ? obstacle(self, real, to_change) : NULL;
        if (!why && real && has_any(text, forbidden) && is_another_users(self, real))
            why = "is closed, since root has no rights there over another user's files";
        if (why)
            return arena_printf(arena, "This command ran in a sandbox, where %s %s." WAY_OUT,
                                text_line(arena, word, SHOWN_SIZE_MAX), why);
    }
    return NULL;
}

/* Whether a row of the kernel's table, whose address ends here, is for localhost or for any. */
static bool is_at_localhost(reader_t *self, const char *end)
{
    static const in_addr_t last_words[] = {INADDR_ANY, INADDR_LOOPBACK, 1};
    for (size_t i = 0; i < ARRAY_COUNT(last_words); i++) {
        const char *word = arena_printf(self->arena, "%08X", htonl(last_words[i]));
        if (text_starts(end - strlen(word), word))
            return true;
    }
    return false;
}

/* A number in the text on which something listens outside the sandbox, or 0. */
static long served_port_in(reader_t *self, const char *text, bool *can_be_listed)
{
    static const char *const tables[] = {"/proc/net/tcp", "/proc/net/tcp6"};
    for (size_t i = 0; i < ARRAY_COUNT(tables) && self->lookup_count < LOOKUP_COUNT_MAX; i++) {
        bytes_t table;
        self->lookup_count += LOOKUP_COUNT_MAX / 10;
        if (file_read(self->arena, tables[i], 16 * MIB, &table, &(err_t){0}) != 0)
            continue;
        const char *nobody = i ? "00000000000000000000000000000000" : "00000000";
        for (char *at = (char *)text; (at = strpbrk(at, "0123456789"));) {
            bool is_in_address = at > text && at[-1] == '.';
            long port = strtol(at, &at, 10);
            if (is_in_address || *at == '.' || port <= 0 || port > PORT_MAX)
                continue;
            const char *row =
                strstr(table.data, arena_printf(self->arena, ":%04lX %s:0000 0A", port, nobody));
            if (row) {
                *can_be_listed = is_at_localhost(self, row);
                return port;
            }
        }
    }
    return 0;
}

static const char *network_remark(reader_t *self, const char *line)
{
    network_t network = self->baseline->network;
    if (network == NETWORK_HOST)
        return NULL;
    bool is_refused = has_any(line, refused);
    bool can_be_listed = false;
    long port = is_refused ? served_port_in(self, line, &can_be_listed) : 0;
    if (can_be_listed)
        return arena_printf(self->arena,
                            "This command ran in a sandbox with a network of its own, where the "
                            "user's server on port %ld is out of reach. The user can list it in "
                            "the config's sandbox.ports, to have it at localhost." WAY_OUT,
                            port);
    if (!port && !has_any(line, offline) &&
        !(strcasestr(line, "failed to connect to") && strstr(line, " port ") &&
          !has_any(line, local)))
        return NULL;
    return network == NETWORK_ASK
               ? "This command ran in a sandbox, whose only way to other hosts is the proxy in "
                 "HTTP_PROXY and HTTPS_PROXY." WAY_OUT
               : "This command ran in a sandbox with no network." WAY_OUT;
}

static const char *remark_on(reader_t *self, const char *line)
{
    if (has_any(line, read_only))
        return self->baseline->read_only
                   ? "This command ran in a sandbox where nothing is writable, as all do that are "
                     "not asked for in this mode."
                   : "This command ran in a sandbox, where only the workspace and /tmp are "
                     "writable, less git's hooks and config and what rules protect." WAY_OUT;
    if (has_any(line, no_agent) || has_any(line, no_root))
        return "This command ran in a sandbox, which has none of the user's agents, services or "
               "further rights." WAY_OUT;
    const char *remark = network_remark(self, line);
    if (!remark && has_any(line, busy))
        remark = blocked_path_in(self, line, true);
    if (!remark && has_any(line, unreadable))
        remark = blocked_path_in(self, line, false);
    return remark;
}

/* Such a line counts even if the status is 0, since a later command may have replaced the status.
 */
static bool is_plainly_an_error(const char *line)
{
    return fnmatch("*: @(Read-only file system|Permission denied|No such file or directory|Device "
                   "or resource busy)",
                   line, FNM_EXTMATCH) == 0;
}

const char *denial_remark(arena_t *arena, const baseline_t *baseline, const bounds_t *bounds,
                          const char *output, bool failed)
{
    reader_t self = {arena, baseline, .bounds = bounds};
    char *rest = arena_strdup(arena, output);
    for (const char *line; (line = strsep(&rest, "\n"));) {
        const char *remark = failed || is_plainly_an_error(line) ? remark_on(&self, line) : NULL;
        if (remark)
            return remark;
    }
    /* Not every program says what it could not reach. */
    const char *command = baseline->command;
    if (!failed || !command)
        return NULL;
    if (has_any(command, killers) || has_any(output, no_process))
        return "This command ran in a sandbox, where it sees only its own processes. Start with "
               "\"background\": true what you may have to end, and end it with task_kill. What an "
               "earlier command left running ends when the user runs `troupe stop --tasks`.";
    const char *remark =
        has_any(output, refused)
            ? network_remark(&self, ARENA_CONCAT(arena, "connection refused ", command))
            : NULL;
    return remark || !has_any(output, unreadable) ? remark : blocked_path_in(&self, command, false);
}
