/* What a session has changed, by file: what a merge would bring, or without a worktree what its
 * turns did. */
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "tools/client/review/patch.h"
#include "tools/web/api/action.h"

/* Lines beyond these are left for the page to ask for, a file at a time. */
enum { FILE_SIZE_MAX = 64 * KIB, REPLY_SIZE_MAX = 512 * KIB };

typedef struct {
    const char *wanted; /* the digest of the one file to give, or NULL for all */
    bool is_merged;     /* the patch is of what has been merged already */
} changes_t;

static const char *name_of(arena_t *arena, const char *path)
{
    return path ? text_repaired(arena, path, strlen(path)) : NULL;
}

static const char *digest_of(arena_t *arena, const patch_file_t *file)
{
    return hash_bytes(arena, file->whole.data, file->whole.size);
}

static const char *hunks_of(arena_t *arena, const patch_file_t *file)
{
    return text_repaired(arena, file->hunks.data, file->hunks.size);
}

static void reply_with_all(action_t *self, const patch_t *patch)
{
    static const char *const words[] = {[FILE_MODIFIED] = "modified",
                                        [FILE_ADDED] = "added",
                                        [FILE_DELETED] = "deleted",
                                        [FILE_RENAMED] = "renamed"};
    arena_t *arena = self->arena;
    buf_t files = {0};
    LIST_EACH (file, patch) {
        size_t size = file->hunks.size;
        bool fits = !size || (size <= FILE_SIZE_MAX && files.size + size <= REPLY_SIZE_MAX);
        json_put_comma(&files);
        json_format(&files,
                    "{'path':%s,'from':%s,'change':%s,'binary':%b,'remark':%s,'added':%i,"
                    "'removed':%i,'digest':%s,'hunks':%s}",
                    name_of(arena, file->path), name_of(arena, file->from), words[file->change],
                    file->is_binary, patch_remark(file), file->added, file->removed,
                    digest_of(arena, file), fits ? hunks_of(arena, file) : NULL);
    }
    action_reply(self, "'merged':%b,'files':[%j]", ((changes_t *)self->own)->is_merged,
                 buf_finish(&files, arena));
}

static void reply_with_one(action_t *self, const patch_t *patch, const char *digest)
{
    LIST_EACH (file, patch) {
        if (text_equal(digest_of(self->arena, file), digest)) {
            action_reply(self, "'hunks':%s", hunks_of(self->arena, file));
            return;
        }
    }
    action_fail(self, STATUS_CONFLICT, "that file has changed since; reload to see it as it is");
}

static void on_diff(action_t *self, const msg_t *reply)
{
    (void)reply;
    changes_t *changes = self->own;
    if (!self->output.size && self->session->merged && !changes->is_merged) {
        changes->is_merged = true;
        action_diff(self, self->session->id, 0, false, true, on_diff);
        return;
    }
    patch_t patch = patch_parse(self->arena, buf_finish(&self->output, self->arena));
    if (changes->wanted)
        reply_with_one(self, &patch, changes->wanted);
    else
        reply_with_all(self, &patch);
}

static void on_found(action_t *self, const msg_t *reply)
{
    (void)reply;
    action_diff(self, self->session->id, 0, false, false, on_diff);
}

void route_changes(route_args_t *args)
{
    action_t *self = action_new(args);
    changes_t *changes = self->own = arena_alloc(self->arena, sizeof *changes);
    changes->wanted = arena_strdup(self->arena, httpd_query(args->request, "file"));
    action_find(self, self->id, on_found);
}
