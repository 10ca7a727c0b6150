/* Modes and rules: whether a call is free, asked or denied. These functions block, on the file
 * system and on the shell parser, and may run on any thread. */
#pragma once

#include "proto/base/json.h"
#include "proto/session/ruling.h"

typedef struct {
    session_mode_t mode;
    rules_t rules;         /* the config's and the session's */
    str_list_t granted;    /* by `always` or `session`; an exact one covers only what was shown */
    const char *workspace; /* the session's folder, a real path, as the next five are */
    const char *top;       /* of the checkout that holds it, or else the workspace */
    const char *root;      /* of its repository: the top, unless it is in a worktree */
    const char *worktree;  /* the top, if that is in troupe's home; otherwise NULL */
    str_list_t folders;    /* in which the session works besides the workspace */
    str_list_t own;        /* where troupe's own files are */
    const char *output;    /* the folder with the session's long results, which is free to read */
    const char *home;      /* what ~ stands for; may be NULL */
    str_list_t env;        /* the user's, whose PATH has the shell parser */
    const char *workdir;   /* the real path in which a command starts; NULL for the workspace */
    bool approved;         /* a person has allowed this very call */
    bool sandboxed;        /* the sandbox is on, in any mode; never for what the user has typed */
    bool can_confine;      /* it is on, and works here; known only for a command outside `auto` */
    sandbox_t sandbox;     /* the config's */
    const char *tmp;       /* the folder that is /tmp in the sandbox; it may not exist yet */
} policy_t;

/* True if a call is plainly free, so that it need not be judged. This one does not block. */
bool policy_frees(const policy_t *self, const char *tool, json_object *input);

/* Where a call with this verdict runs. Every start passes through here, so that a command of `auto`
 * is confined whatever its verdict leaves unsaid. This one does not block. */
confinement_t policy_confinement(const policy_t *self, const char *tool, const verdict_t *verdict);

/* The workspace, and then the session's further folders. */
str_list_t policy_folders(arena_t *arena, const policy_t *self);

/* The outermost of those that holds a real path, or NULL. */
const char *policy_folder_of(const policy_t *self, const char *real);

/* The folders that commands may write besides the workspace: the config's `write` as it stands
 * there, and the further folders. */
str_list_t policy_also_writable(arena_t *arena, const policy_t *self);

/* Where a path leads. */
typedef struct {
    const char *real; /* absolute, with no link or .. in it; it need not exist */
    const char *name; /* text, for rules and people: relative to the workspace if it is inside */
    bool inside;
    str_list_t aliases; /* its paths through the links that led to it */
} place_t;

/* Follows a path, which may be relative to the workspace or start with ~/, as far as it exists. */
int policy_locate(arena_t *arena, const policy_t *self, const char *path, place_t *place,
                  err_t *err);

/* The place of a path that is real already. It borrows the path. */
place_t policy_place(arena_t *arena, const policy_t *self, const char *real);

/* Judges a call of read, write, edit, glob or grep. The `detail` is left to the caller. */
void policy_judge_path(arena_t *arena, const policy_t *self, const char *tool, const place_t *place,
                       verdict_t *verdict);

/* The ruling on one path, and the rule that `always` adds for it. */
ruling_t policy_path_ruling(arena_t *arena, const policy_t *policy, const char *tool,
                            const place_t *place);
NEVER_NULL const char *policy_path_grant(arena_t *arena, const policy_t *policy, const char *tool,
                                         const place_t *place);

/* Whether it usually holds secrets and no rule frees it for reading, or is one of troupe's own. */
bool policy_is_secret(arena_t *arena, const policy_t *self, const place_t *place);

/* What a glob, a grep or a read that was allowed for `searched` leaves out: the files that a rule
 * denies to `read`; those that a rule asks for and troupe's own, unless the search itself was asked
 * for that cause; and for grep, those that usually hold secrets. It borrows its arguments. */
typedef struct policy_filter policy_filter_t;
NEVER_NULL const policy_filter_t *policy_filter(arena_t *arena, const policy_t *self,
                                                const char *tool, const place_t *searched);

/* Whether the search may show a file that it has found at this real path. */
bool policy_shows(arena_t *arena, const policy_filter_t *filter, const char *real);

/* Whether a read of a folder may name this entry of it. The name of a secret file is no secret. */
bool policy_lists(arena_t *arena, const policy_filter_t *filter, const char *real, bool folder);

/* Judges each command in a bash command line, and each redirection as an edit. */
void policy_judge_command(arena_t *arena, const policy_t *self, const char *command,
                          verdict_t *verdict);

/* The same for a line that is to run outside the sandbox, for a reason that may be NULL. */
void policy_judge_unsandboxed(arena_t *arena, const policy_t *self, const char *command,
                              const char *reason, verdict_t *verdict);

/* Judges a call of which nothing more is known: every mode but `auto` asks. A rule's pattern is
 * matched against its first parameter, or for an MCP server's tool against all of its input. */
void policy_judge_other(arena_t *arena, const policy_t *self, const char *tool, json_object *input,
                        verdict_t *verdict);
