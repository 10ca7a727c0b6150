/* The guides of docs/guides, each followed from top to bottom in one shell, as its reader would.
 *
 * A block of `sh` is typed, and each command must succeed unless it ends with "# exits N". A block
 * of `text` is what the block before it printed, in which … stands for anything. A block of `json`
 * is the config. A test takes over the blocks that need a terminal, and skips those that need
 * another program. */
#include "proto/base/text.h"
#include "proto/os/file.h"
#include "tests/support/host.h"
#include "tests/support/sandbox.h"

#include <stdlib.h>

#define FENCE "```"
#define SHOP(file) sandbox_neighbour("src/shop/" file)
#define NTFY "https://ntfy.sh"
#define TAILNET_NAME "box.tail1234.ts.net"

static struct {
    char *unread;
    command_t *shell;
    const char *printed; /* by the latest block */
    size_t block_count;
} guide;

/* Puts something of the test's in the place of an example, in the rest of the guide. */
static void substitute(const char *example, const char *ours)
{
    guide.unread = text_replace(test_arena(), guide.unread, example, ours);
}

static void type_block(const char *block)
{
    const char *end = FORMAT("[end of block %zu]", ++guide.block_count);
    size_t start = strlen(command_poll(guide.shell)->out);
    block = text_replace(test_arena(), block, "# exits ", "&& exit 1 || test $? = ");
    command_type(guide.shell, FORMAT("{\n%s\n} </dev/null 2>&1; echo '%s'\n", block, end));
    AWAIT_OUT(guide.shell, end);
    guide.printed = arena_strdup(test_arena(), guide.shell->out + start);
}

static void assert_printed(const char *block)
{
    const char *at = guide.printed;
    char *pieces = text_replace(test_arena(), block, "…", "\n");
    for (const char *piece; (piece = strsep(&pieces, "\n")); at += strlen(piece))
        cr_assert((at = strstr(at, piece)), "\"%s\" is not in:\n%s", piece, guide.printed);
}

/* Goes on up to the commands that start with `stop`, and gives them untyped. NULL is the end. */
static const char *follow_until(const char *stop)
{
    for (char *fence; (fence = strstr(guide.unread, FENCE));) {
        char *block = fence + strlen(FENCE);
        const char *language = strsep(&block, "\n");
        char *end = strstr(block, "\n" FENCE);
        *end = '\0';
        guide.unread = end + strlen("\n" FENCE);
        if (text_equal(language, "json"))
            test_write(host_home()->config, block);
        else if (text_equal(language, "text"))
            assert_printed(block);
        else if (text_equal(language, "sh") && stop && text_starts(block, stop))
            return block;
        else if (text_equal(language, "sh"))
            type_block(block);
    }
    cr_assert_null(stop, "no commands start with %s", stop);
    return NULL;
}

/* The reader has troupe installed, no model chosen, and a project whose test fails. Its npm runs
 * NAME.sh for `npm NAME`. */
static void open_guide(const char *name)
{
    sandbox_turn_on();
    command_setenv("HOME", sandbox_neighbour(""));
    command_setenv("PATH", FORMAT("%s:%s", sandbox_neighbour(".local/bin"), getenv("PATH")));
    command_setenv("TROUPE_MODEL", NULL);
    command_setenv("OPENAI_API_KEY", NULL);
    command_setenv("OPENAI_BASE_URL", NULL);
    test_write(sandbox_neighbour(".local/bin/npm"), "#!/bin/sh\nexec sh \"$1.sh\"\n");
    test_write(SHOP("cart.sh"), "total=1\n");
    test_write(SHOP("ci.sh"), "touch installed\n");
    test_write(SHOP("test.sh"), ". ./cart.sh; test $total = 2\n");
    test_write(SHOP("release.sh"), "echo 1.0 >> released\n");
    test_write(SHOP(".gitignore"), ".env\ninstalled\n");
    SH("chmod +x ~/.local/bin/npm && ln -s \"$0\" ~/.local/bin && cd ~/src/shop && "
       "git config --global user.name test && git config --global user.email test@localhost && "
       "git init -qb main && git add . && git commit -qm first",
       TROUPE_PROGRAM);
    MODEL_SCRIPT("{'release':[{'bash':'sh release.sh'},'Released.'],"
                 "'review':['It looks right.'],'what does':['It is a shop.'],"
                 "'':[{'calls':[{'name':'read','input':{'path':'cart.sh'}},{'name':'write',"
                 "'input':{'path':'cart.sh','content':'total=2\\n'}}]},'Fix the total.',"
                 "{'bash':'rm release.sh; echo fixed > CHANGES'},'Tidy up.']}");
    guide.unread =
        arena_strdup(test_arena(), test_read(FORMAT(SOURCE_FOLDER "/docs/guides/%s.md", name)));
    guide.shell =
        TROUPE_START("-eo", "pipefail", .program = "bash", .open_input = true, .cwd = SHOP(""));
    substitute("sk-ant-...", MODEL_KEY);
}

HOST_TEST(guides, the_first_day)
{
    open_guide("first-day");
    follow_until("tools/quickstart"); /* tests/install does that */

    command_t *chat =
        TROUPE_START("-c", follow_until("troupe"), .program = "sh", .pty = true, .cwd = SHOP(""));
    AWAIT_OUT(chat, "anthropic/");
    command_type(chat, "what does this project do?\r");
    AWAIT_OUT(chat, "It is a shop.");
    command_type(chat, "\004");
    ASSERT_EXIT(chat, 0);
    follow_until(NULL);

    ASSERT_TEXT(SH("git status --short", .cwd = SHOP("")), " M cart.sh\n?? released\n");
    ASSERT_TEXT(test_read(SHOP("released")), "1.0\n");
    ASSERT_EXIT(TROUPE("status"), 1);
}

HOST_TEST(guides, a_nights_job)
{
    site_t ntfy = site_start("127.0.0.1");
    open_guide("nights-job");
    substitute(NTFY, ntfy.url);
    test_write(SHOP(".env"), "PORT=1\n");
    test_write(SHOP("test.sh"), "test -e .env -a -e installed && . ./cart.sh && test $total = 2\n");
    SH("git commit -qam 'need a set-up'", .cwd = SHOP(""));
    test_write(sandbox_neighbour(".config/anthropic-key"), MODEL_KEY);

    follow_until(NULL);
    type_block("~/bin/nightly; troupe wait $(troupe ls --json | jq -r '.[].id')");

    ASSERT_HAS(site_hits(&ntfy), "/a-topic");
    ASSERT_TEXT(SH("git log --format=%s; cat cart.sh CHANGES", .cwd = SHOP("")),
                "Fix the total\nneed a set-up\nfirst\ntotal=2\nfixed\n");
    ASSERT_TEXT(SH("troupe ls --json | jq -r '.[] | .name[:5] + .check'"), "deps-passed\n");
}

HOST_TEST(guides, in_ci)
{
    open_guide("ci");
    SH("git update-ref refs/remotes/origin/main HEAD && echo 'rm -r /' > clean.sh && "
       "git add . && git commit -qm clean",
       .cwd = SHOP(""));

    follow_until(NULL);
    type_block("git checkout -q . && git apply $out/repair.patch && npm test\n"
               "troupe log $(troupe import $out/repair.jsonl); troupe down; cat $out/review.md");

    assert_printed("fix the failing test…It looks right.");
    ASSERT_HAS(model_heard(0, "user"), "+rm -r /");
}

HOST_TEST(guides, coming_from_claude_code_or_codex)
{
    open_guide("coming-from");
    test_write(SHOP("CLAUDE.md"), "Prices are in cents.\n");
    test_write(SHOP(".claude/commands/fix.md"), "Fix issue $1.\n");
    test_write(
        SHOP(".claude/settings.json"),
        test_json("{'permissions':{'allow':['Bash(npm test)'],'deny':['Read(.env)']},"
                  "'hooks':{'Stop':[{'hooks':[{'type':'command','command':'touch ~/hooked'}]}]}}"));
    test_write(sandbox_neighbour(".local/bin/claude-agent-acp"),
               "#!/bin/sh\nexec " BUILD_FOLDER "/tests/acp-agent/acp-agent ~/record "
               "'{\"session/prompt\":[{\"write\":\"prices.md\"}]}'\n");
    SH("chmod +x ~/.local/bin/claude-agent-acp");

    follow_until("npm install");
    follow_until(NULL);

    assert_printed("prices.md");
    ASSERT_HAS(model_heard(0, "user"), "Fix issue 12.");
    ASSERT_HAS(test_json("%o", model_body(0)), "Prices are in cents.");
    cr_assert(test_exists(sandbox_neighbour("hooked")));
}

/* What the phone's browser posts, as Tailscale passes it on. It gives the reply's body. */
static const char *phone_posts(const char *port, const char *path, const char *header,
                               const char *body)
{
    const char *request = FORMAT("POST %s HTTP/1.1\r\nHost: " TAILNET_NAME "\r\n"
                                 "Origin: https://" TAILNET_NAME "\r\nConnection: close\r\n"
                                 "User-Agent: Mozilla/5.0 (iPhone) Safari/604.1\r\n%s\r\n"
                                 "Content-Type: application/json\r\nContent-Length: %zu\r\n\r\n%s",
                                 path, header, strlen(body), body);
    const char *reply = TROUPE_OK("-c", "exec 3<>/dev/tcp/127.0.0.1/$0; cat >&3; cat <&3", port,
                                  .program = "bash", .input = request);
    ASSERT_HAS(reply, "HTTP/1.1 200");
    return strstr(reply, "\r\n\r\n");
}

/* The word after the first `lead`. */
static const char *word_after(const char *text, const char *lead)
{
    ASSERT_HAS(text, lead);
    text = strstr(text, lead) + strlen(lead);
    return arena_copy(test_arena(), text, strcspn(text, "/ \n"));
}

HOST_TEST(guides, from_a_phone)
{
    site_t ntfy = site_start("127.0.0.1");
    open_guide("phone");
    substitute(NTFY, ntfy.url);
    follow_until("tailscale serve");
    command_t *web =
        TROUPE_START("-c", FORMAT("%s --port 0", follow_until("troupe web")), .program = "sh");
    AWAIT_OUT(web, "https://" TAILNET_NAME);
    const char *port = word_after(web->out, "127.0.0.1:");

    const char *notify = follow_until("troupe doctor");
    const char *code = FORMAT("Troupe-Code: %s", word_after(guide.printed, "#code="));
    const char *token = dig_text(parse_json(phone_posts(port, "/api/pair", code, "")), "token");
    substitute("7hq2mz4c", FORMAT("%.8s", token));
    type_block(notify);
    ASSERT_HAS(site_hits(&ntfy), "/a-topic");

    const char *wait = follow_until("troupe wait");
    json_object *request = host_await("ship", "request.opened", 1);
    phone_posts(port, FORMAT("/api/sessions/%s/answer", dig_text(request, "session")),
                FORMAT("Authorization: Bearer %s", token),
                test_json("{'request':%s,'answer':'allow'}", dig_text(request, "request")));
    type_block(wait);
    follow_until(NULL);

    ASSERT_TEXT(test_read(SHOP("released")), "1.0\n");
    ASSERT_LACKS(TROUPE_OK("web", "devices"), "iPhone");
}

HOST_TEST(guides, local_models)
{
    command_setenv("ANTHROPIC_API_KEY", NULL);
    command_setenv("ANTHROPIC_BASE_URL", NULL);
    command_setenv("OLLAMA_HOST", model_url("/keyless"));
    open_guide("local-models");
    substitute("http://127.0.0.1:8080", model_url("/keyless"));

    follow_until("OLLAMA_CONTEXT_LENGTH");
    follow_until("llama-server");
    follow_until(NULL);

    ASSERT_TEXT(dig_text(host_show("trial"), "model"), "ollama/qwen3");
    ASSERT_TEXT(dig_text(host_show("tour"), "reply"), "It is a shop.");
}
