/* Prompts and answers. Both take their settings and keys from this process's environment, which may
 * block, so each is drafted on a thread. */
#include "proto/base/hash.h"
#include "proto/base/text.h"
#include "proto/session/session.h"
#include "proto/wire/refusals.h"
#include "store/config/models.h"
#include "tools/client/mention.h"
#include "tools/client/requests.h"
#include "tools/client/slash_commands.h"
#include "tools/web/api/action.h"

static const char *config_path(const action_t *self)
{
    return client_home(self->web->client)->config;
}

static int read_budget(json_object *given, dollars_t *cost, err_t *err)
{
    bool is_number = json_is(given, json_type_int) || json_is(given, json_type_double);
    *cost = (dollars_t){is_number, is_number ? json_object_get_double(given) : 0};
    if (given && !(cost->value > 0 && cost->value < 1e12))
        return err_set(err, "the budget must be US dollars above 0, such as 5 or 0.25");
    return 0;
}

/* What the user has chosen for a new session. */
static int read_setup(action_t *self, setup_t *setup, err_t *err)
{
    *setup = (setup_t){.worktree = json_flag(self->body, "worktree"),
                       .name = action_text(self, "name"),
                       .agent = action_text(self, "agent"),
                       .model = action_text(self, "model")};
    if (action_choice(self, "mode", &kind_session_mode, &setup->mode, err) != 0)
        return -1;
    if (setup->agent && setup->model)
        return err_set(err, "a hosted agent chooses its own model; choose one of the two");
    return read_budget(json_get(self->body, "budget"), &setup->budget.cost, err);
}

static int read_attachments(action_t *self, draft_t *draft, err_t *err)
{
    json_object *files = json_get(self->body, "attachments");
    for (size_t i = 0; i < json_count(files); i++) {
        const char *name = json_str(json_at(files, i), "name");
        bytes_t data = json_bytes(json_at(files, i), "data");
        bytes_t content = data.size ? hash_unbase64(self->arena, data) : (bytes_t){"", 0};
        if (text_is_blank(name) || !data.data || !content.data)
            return err_set(err, "attachment %zu lacks a name or base64 data; attach it again",
                           i + 1);
        if (draft_attach(draft, self->arena, name, content, err) != 0)
            return -1;
    }
    return 0;
}

static int read_prompt(action_t *self, draft_t *draft, err_t *err)
{
    prompt_msg_t *prompt = &draft->prompt;
    const char *text = action_text(self, "text");
    text = text ? text : "";
    prompt->key = action_text(self, "key");
    prompt->shell = json_flag(self->body, "shell");
    prompt->compact = json_flag(self->body, "compact");
    prompt->steer = json_flag(self->body, "steer");
    prompt->check.command = action_text(self, "check");
    if (prompt->compact)
        text = ARENA_CONCAT(self->arena, COMPACT_PROMPT, *text ? " " : "", text);
    if (!prompt->key)
        return err_set(err, "a prompt needs a key, by which a repeat is known; reload the page");
    if (draft_set_text(draft, self->arena, (bytes_t){text, strlen(text)}, err) != 0 ||
        read_attachments(self, draft, err) != 0)
        return -1;
    if (!*text && !prompt->attachments.count)
        return err_set(err, "the prompt is empty; write something, or attach a file");
    if ((prompt->shell || prompt->compact) && prompt->attachments.count)
        return err_set(err, "a command takes no attachment; remove it, or send it with a prompt");
    return action_text(self, "session") ? 0 : read_setup(self, &prompt->setup, err);
}

/* A misspelt /command is refused and not sent to the model. A hosted agent has commands of its
 * own. */
static bool is_unknown_command(const draft_t *expanded, const session_t *session)
{
    const prompt_msg_t *prompt = &expanded->prompt;
    const char *agent = session ? session->agent : prompt->setup.agent;
    return !agent && !prompt->typed && slash_commands_is_call(prompt->text);
}

static int draft_prompt(action_t *self, err_t *err)
{
    draft_t *draft = self->own;
    arena_t *arena = self->arena;
    const session_t *session = self->session;
    const char *given = action_text(self, "folder");
    const char *folder = session ? session->cwd
                         : given ? mention_locate(arena, given, self->web->folder)
                                 : self->web->folder;
    bool is_for_model = !draft->prompt.shell && !draft->prompt.compact;
    config_t config;
    if (config_read(arena, config_path(self), &config, err) != 0 ||
        models_resolve_setup(arena, &config, &draft->prompt.setup, err) != 0)
        return -1;
    if (is_for_model && json_flag(self->body, "mentions") &&
        draft_attach_mentions(draft, arena, folder, &self->notes, err) != 0)
        return -1;
    if (session ? draft_for_session(draft, arena, &config, session, err)
                : draft_for_folder(draft, arena, &config, folder, err))
        return -1;
    if (slash_commands_expand(draft, arena, &config, session, err) != 0)
        return -1;
    if (is_for_model && is_unknown_command(draft, session))
        return err_set(err,
                       "%.*s is no command; type / for a list, or put a space before it to send it "
                       "as text",
                       (int)strcspn(draft->prompt.text, " \t\n"), draft->prompt.text);
    LIST_PUSH_ALL(arena, &self->notes, &config.warnings);
    LIST_PUSH_ALL(arena, &self->notes, &draft->warnings);
    return 0;
}

static void on_accepted(action_t *self, const msg_t *reply)
{
    action_reply(self, "'session':%s,'turn':%i", reply->accepted.session, reply->accepted.turn);
}

/* A repeated prompt reads the files that its text names again, and its own turn may have changed or
 * removed them by then. The host then refuses it as another prompt with the same key, which here
 * means that the first try was accepted. */
static bool on_prompt_refused(action_t *self, const refused_msg_t *refusal)
{
    const prompt_msg_t *prompt = &((draft_t *)self->own)->prompt;
    bool names_files =
        prompt->typed || (json_flag(self->body, "mentions") && strchr(prompt->text, '@'));
    if (!names_files || !strstr(refusal->reason, REFUSED_KEY_IS_USED))
        return false;
    if (prompt->session)
        action_reply(self, "'session':%s", prompt->session);
    else
        action_fail(self, STATUS_CONFLICT, "this session has started already; it is in the inbox");
    return true;
}

static void send_prompt(action_t *self, const msg_t *checked)
{
    draft_t *draft = self->own;
    int64_t left_count = checked ? checked->worktree_checked.uncommitted.count : 0;
    if (left_count)
        *LIST_PUSH(self->arena, &self->notes) =
            "Your uncommitted changes stay behind, and are not in the worktree";
    self->on_refused = on_prompt_refused;
    action_send(self, &(msg_t){MSG_PROMPT, .prompt = draft->prompt}, &draft->secrets, on_accepted);
}

/* The branch's name is not checked, since a repeated prompt would find its own branch in the
 * way. */
static void check_worktree(action_t *self, const msg_t *reply)
{
    const setup_t *setup = &((draft_t *)self->own)->prompt.setup;
    msg_t check = {MSG_CHECK_WORKTREE, .check_worktree = {setup->root, NULL, "HEAD"}};
    if (setup->worktree)
        action_send(self, &check, NULL, send_prompt);
    else
        send_prompt(self, reply);
}

void route_prompt(route_args_t *args)
{
    action_t *self = action_new(args);
    draft_t *draft = self->own = arena_alloc(self->arena, sizeof *draft);
    const char *session = action_text(self, "session");
    err_t err;
    if (read_prompt(self, draft, &err) != 0)
        action_fail(self, STATUS_BAD_REQUEST, "%s", err.text);
    else if (session)
        action_prepare(self, session, draft_prompt, check_worktree);
    else
        action_offload(self, draft_prompt, check_worktree);
}

/* Answers. */

typedef struct {
    answer_msg_t answer;
    secrets_t secrets;
} answering_t;

static int draft_late_answer(action_t *self, err_t *err)
{
    answering_t *own = self->own;
    own->answer.session = self->session->id;
    return draft_answer(self->arena, config_path(self), self->session, &own->answer, &own->secrets,
                        err);
}

/* The host takes a second denial for a repeat, whatever its text. So this reads the log, to see
 * whether the model got this denial's text. `reply` is first the reply to the answer, and then each
 * page of the log. */
static void confirm_denial(action_t *self, const msg_t *reply)
{
    const answer_msg_t *answer = &((answering_t *)self->own)->answer;
    const call_t *open = session_request(self->session, answer->request);
    page_msg_t page = reply->type == MSG_PAGE
                          ? reply->page
                          : (page_msg_t){.next = open ? self->session->revision : 0, .more = true};
    LIST_EACH (event, &page.events) {
        if (event->type == EVENT_REQUEST_CLOSED &&
            text_equal(event->request_closed.request, answer->request) &&
            text_equal(event->request_closed.text, answer->text)) {
            action_reply(self, "");
            return;
        }
    }
    follow_msg_t query = {.session = answer->session, .after = page.next};
    *LIST_PUSH(self->arena, &query.types) = enum_name(&kind_event_type, EVENT_REQUEST_CLOSED);
    if (page.more)
        action_send(self, &(msg_t){MSG_FOLLOW, .follow = query}, NULL, confirm_denial);
    else
        action_fail(self, STATUS_CONFLICT,
                    "the request was denied already, so the model has not got your text; send it "
                    "as a prompt");
}

static void on_answered(action_t *self, const msg_t *reply)
{
    const answer_msg_t *answer = &((answering_t *)self->own)->answer;
    if (reply->type == MSG_DONE && answer->text && text_equal(answer->answer, ANSWER_DENY))
        confirm_denial(self, reply);
    else
        action_reply(self, "");
}

static void send_answer(action_t *self, const msg_t *reply)
{
    (void)reply;
    answering_t *own = self->own;
    action_send(self, &(msg_t){MSG_ANSWER, .answer = own->answer}, &own->secrets, on_answered);
}

void route_answer(route_args_t *args)
{
    action_t *self = action_new(args);
    answering_t *own = self->own = arena_alloc(self->arena, sizeof *own);
    own->answer = (answer_msg_t){.request = action_text(self, "request"),
                                 .answer = action_text(self, "answer"),
                                 .text = action_text(self, "text")};
    bytes_t edited = json_bytes(self->body, "rules"); /* if blank, it allows nothing */
    const char *rules = edited.data ? text_repaired(self->arena, edited.data, edited.size) : NULL;
    const char *given = own->answer.answer;
    err_t err;
    if (!own->answer.request || !given) {
        action_fail(self, STATUS_BAD_REQUEST, "the answer is empty; choose or write one");
    } else if (text_equal(given, ANSWER_DENY) && own->answer.text &&
               request_is_assent(own->answer.text)) {
        action_fail(self, STATUS_BAD_REQUEST,
                    "that text says yes, so nothing was denied; choose Allow, or clear it first");
    } else if (rules && request_read_rules(self->arena, rules, &own->answer, &err) != 0) {
        action_fail(self, STATUS_BAD_REQUEST, "%s", err.text);
    } else {
        own->answer.answer = given; /* rules do not make any answer an `always` */
        action_prepare(self, self->id, draft_late_answer, send_answer);
    }
}
