/* Sessions that editors open, share, leave and come back to (G21, G22, G26, G27). */
#include "tests/e2e/scene.h"
#include "tests/support/acp.h"

#include <fcntl.h>
#include <sys/ioctl.h>

static int64_t send_close(acp_t *acp, const char *id)
{
    return acp_send(acp, "session/close", "{'sessionId':%s}", id);
}

static int64_t send_resume(acp_t *acp, const char *id, const char *cwd)
{
    return acp_send(acp, "session/resume", "{'sessionId':%s,'cwd':%s}", id, cwd);
}

static int64_t send_option(acp_t *acp, const char *id, const char *option, const char *value)
{
    return acp_send(acp, "session/set_config_option", "{'sessionId':%s,'configId':%s,'value':%s}",
                    id, option, value);
}

HOST_TEST(acp_sessions, an_empty_session_survives_a_crash)
{
    HOST_CONFIG("{'mode':'edit'}");
    const char *id = acp_new(acp_open("{}"));
    host_wipe();

    acp_t *acp = acp_open("{}");
    ASSERT_TEXT(dig_text(acp_response(acp, send_resume(acp, id, test_path(""))),
                         "result.modes.currentModeId"),
                "edit");
    ASSERT_TEXT(PROMPT("-s", id, "hello"), id);
    ACP_AWAIT_TEXT(acp, "done");
    ASSERT_TEXT(acp_story(acp), "#1 | user:hello | agent:done");
}

HOST_TEST(acp_sessions, with_no_model_or_a_broken_config_it_is_the_prompt_that_says_so)
{
    acp_t *acp = acp_open_with(LAUNCH("acp", .open_input = true,
                                      .env = {"TROUPE_MODEL", "OPENAI_API_KEY", "OPENAI_BASE_URL",
                                              "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"}),
                               "{}");
    const char *id = acp_new(acp);
    ASSERT_HAS(acp_outcome(acp, acp_prompt(acp, id, "hi")), "TROUPE_MODEL");
    HOST_CONFIG("{'mode':");
    ASSERT_HAS(acp_outcome(acp, acp_prompt(acp, acp_new(acp), "hi")), "config.json");

    HOST_CONFIG("{'model':'own/mock','providers':{'own':{'api':'openai-chat','base_url':%s}}}",
                model_url("/keyless/v1"));
    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, id, "hi")), "end_turn");
}

HOST_TEST(acp_sessions, a_load_in_mid_reply_gets_all_of_it_once_and_so_does_a_second_g21)
{
    const char *id = scene_in_stream();
    acp_t *acp = acp_open("{}");
    acp_load(acp, id);
    ACP_AWAIT_TEXT(acp, "Hel");
    acp_load(acp, id);
    EVENTUALLY(test_count(acp_said(acp, "agent_message_chunk"), "Hel") == 2);
    scene_release();
    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, id, "next")), "end_turn");
    ASSERT_TEXT(acp_said(acp, "agent_message_chunk"), "HelHellodone");
}

HOST_TEST(acp_sessions, history_that_a_resume_skipped_can_still_be_loaded_g21)
{
    MODEL_SCRIPT("['Old', 'New']");
    const char *id = PROMPT("first");
    TROUPE_OK("wait", id);
    acp_t *acp = acp_open("{}");
    send_resume(acp, id, test_path(""));
    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, id, "second")), "end_turn");
    acp_load(acp, id);
    ASSERT_TEXT(acp_story(acp),
                "#1 | agent:New | #2 | user:first | agent:Old | user:second | agent:New | #3");
}

HOST_TEST(acp_sessions, a_replay_shows_what_was_live_g22)
{
    HOST_CONFIG("{'mode':'auto'}");
    MODEL_SCRIPT(
        "[{'text':'A','bash':'" SH_AWAIT("go") "'}, 'B', 'C', [{'status':400,'text':'No'}]]");
    test_write("my notes", "text");
    acp_t *live = acp_open("{}");
    const char *id = acp_new(live);
    PROMPT("-s", id, "first");
    host_await(id, "tool.started", 1);
    PROMPT("-s", id, "-f", "my notes");
    PROMPT("-s", id, "--origin", "cron", "third");
    PROMPT("-s", id, "--steer", "faster");
    scene_release();
    ACP_AWAIT_TEXT(live, "failed");

    acp_t *late = acp_open("{}");
    acp_load(late, id);
    const char *story = acp_story(live) + strlen("#1 | ");
    ASSERT_HAS(story, "user:first | agent:A | tool:" SH_AWAIT(
                          "go") " | user:faster | completed | "
                                "agent:B | user:<resource> | agent:C | user:[from cron]third | "
                                "agent:*The turn failed");
    ASSERT_TEXT(acp_story(late), FORMAT("%s | #1", story));
    ASSERT_HAS(late->command->out, FORMAT("file://%s%%20notes", test_path("my")));
}

HOST_TEST(acp_sessions, two_editors_that_prompt_at_once_see_one_history)
{
    MODEL_SCRIPT("['A', 'B']");
    acp_t *editors[] = {acp_open("{}"), acp_open("{}")};
    const char *id = acp_new(editors[0]);
    acp_load(editors[1], id);
    int64_t turns[] = {acp_prompt(editors[0], id, "zero"), acp_prompt(editors[1], id, "one")};
    for (int i = 0; i < 2; i++) {
        ASSERT_TEXT(acp_outcome(editors[i], turns[i]), "end_turn");
        ACP_AWAIT_TEXT(editors[i], "AB");
        ASSERT_TEXT(acp_said(editors[i], "user_message_chunk"), i ? "zero" : "one");
    }
    ASSERT_TEXT(scene_endings(id), "1 completed, 2 completed");
}

HOST_TEST(acp_sessions, modes_and_options_stay_in_step_in_every_editor)
{
    acp_t *acp = acp_open("{}");
    acp_t *other = acp_open("{}");
    const char *id = acp_new(acp);
    ASSERT_TEXT(pluck(json_get(acp_load(other, id), "configOptions"), NULL, "currentValue"),
                "ask openai/mock default");

    ACP_CALL(acp, "session/set_mode", "{'sessionId':%s,'modeId':'plan'}", id);
    send_option(acp, id, "mode", "auto");
    json_object *response = acp_response(acp, send_option(acp, id, "model", "anthropic/mock"));
    ASSERT_TEXT(pluck(dig(response, "result.configOptions"), NULL, "currentValue"),
                "auto anthropic/mock default");
    ASSERT_TEXT(pluck(acp_updates(acp, "current_mode_update"), NULL, "currentModeId"), "plan auto");
    EVENTUALLY(strstr(
        dig_text(acp_updates(other, "config_option_update"), "-1.configOptions.1.currentValue"),
        "anthropic"));
    ASSERT_TEXT(dig_text(acp_updates(other, "current_mode_update"), "-1.currentModeId"), "auto");

    ASSERT_HAS(acp_outcome(acp, send_option(acp, id, "model", "nobody/mock")), "-32602");
    ASSERT_HAS(acp_outcome(acp, send_option(acp, id, "colour", "red")), "-32602");
    ASSERT_TEXT(acp_outcome(other, acp_prompt(other, id, "hi")), "end_turn");
    ASSERT_TEXT(dig_text(model_requests(), "-1.path"), "/v1/messages");
}

HOST_TEST(acp_sessions, close_stops_only_this_editors_turns_and_a_load_after_it_works_g26)
{
    const char *id = scene_in_command();
    acp_t *acp = acp_open("{}");
    acp_send_load(acp, id);
    int64_t own = acp_prompt(acp, id, "ours");
    send_close(acp, id);
    int64_t stray = acp_prompt(acp, id, "too late");
    acp_load(acp, id);

    ASSERT_TEXT(acp_outcome(acp, own), "cancelled");
    ASSERT_HAS(acp_outcome(acp, stray), "-32002");
    scene_release();
    EVENTUALLY(strstr(acp_story(acp), "#5 | completed"));
    host_await(id, "turn.ended", 2);
    ASSERT_TEXT(scene_endings(id), "2 stopped user, 1 completed");
}

HOST_TEST(acp_sessions, with_detach_on_close_the_turn_goes_on_unseen_g26)
{
    MODEL_SCRIPT("[" SLOW_TEXT "]");
    acp_t *acp = acp_open_with(LAUNCH("acp", "--detach-on-close", .open_input = true), "{}");
    const char *id = acp_new(acp);
    acp_prompt(acp, id, "work");
    ACP_AWAIT_TEXT(acp, "Hel");
    ASSERT_TEXT(acp_outcome(acp, send_close(acp, id)), "ok");
    scene_release();
    TROUPE_OK("wait", id);
    acp_new(acp);
    ASSERT_TEXT(acp_story(acp), "#1 | agent:Hel | #2 | #3 | #4");
}

HOST_TEST(acp_sessions, a_load_that_fails_or_is_cancelled_undoes_only_itself_g26)
{
    MODEL_SCRIPT("[" SLOW_TEXT "]");
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);
    int64_t turn = acp_prompt(acp, id, "work");
    ACP_AWAIT_TEXT(acp, "Hel");
    ASSERT_HAS(acp_outcome(acp, send_resume(acp, id, "/")), "-32602");

    host_signal("registry", SIGSTOP);
    int64_t load = acp_send_load(acp, id);
    ACP_CALL(acp, "initialize", "{'protocolVersion':1}");
    acp_notify(acp, "$/cancel_request", "{'requestId':%i}", load);
    ASSERT_HAS(acp_outcome(acp, load), "-32800");
    host_signal("registry", SIGCONT);

    scene_release();
    ASSERT_TEXT(acp_outcome(acp, turn), "end_turn");
    ASSERT_TEXT(acp_said(acp, "agent_message_chunk"), "Hello");
}

HOST_TEST(acp_sessions, the_end_of_input_stops_no_turn_and_loses_no_prompt_g26)
{
    MODEL_SCRIPT("[" SLOW_TEXT "]");
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);
    acp_prompt(acp, id, "first");
    acp_prompt(acp, id, "second");
    command_close_input(acp->command);
    ASSERT_EXIT(acp->command, 0);
    scene_release();
    TROUPE_OK("wait", id);
    ASSERT_TEXT(scene_endings(id), "1 completed, 2 completed");
}

HOST_TEST(acp_sessions, folders_are_compared_by_real_path_g27)
{
    SH("ln -s \"$PWD\" ../link; mkdir ../elsewhere");
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);
    ASSERT_TEXT(acp_outcome(acp, send_resume(acp, id, test_outside("elsewhere/../link/"))), "ok");
    const char *refusal = acp_outcome(acp, send_resume(acp, id, test_outside("elsewhere")));
    ASSERT_HAS(refusal, test_outside("elsewhere"));
    ASSERT_HAS(refusal, dig_text(host_show(id), "cwd"));
}

HOST_TEST(acp_sessions, one_that_was_never_prompted_is_in_no_list_and_is_not_continued)
{
    acp_t *acp = acp_open("{}");
    const char *used = acp_new(acp);
    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, used, "one")), "end_turn");
    const char *unused = acp_new(acp);

    ASSERT_TEXT(
        pluck(dig(ACP_CALL(acp, "session/list", "{}"), "result.sessions"), NULL, "sessionId"),
        used);
    ASSERT_TEXT(pluck(TROUPE_JSON("ls", "--json"), NULL, "id"), used);
    TROUPE_OK("run", "-c", "two");
    ASSERT_TEXT(pluck(host_events(used), "prompt", "text"), "one two");

    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, unused, "at last")), "end_turn");
    ASSERT_TEXT(pluck(TROUPE_JSON("ls", "--json"), NULL, "id"), FORMAT("%s %s", unused, used));
}

HOST_TEST(acp_sessions, the_list_comes_in_pages_latest_first)
{
    enum { COUNT = 230 };
    SH("mkdir ../elsewhere");
    acp_t *acp = acp_open("{}");
    const char *here = acp_new(acp);
    ASSERT_TEXT(acp_outcome(acp, acp_prompt(acp, here, "hello")), "end_turn");
    int64_t last = 0;
    for (int i = 1; i < COUNT; i++)
        last = acp_send(acp, "session/fork", "{'sessionId':%s,'cwd':%s}", here,
                        test_outside("elsewhere"));
    ASSERT_TEXT(acp_outcome(acp, last), "ok");

    json_object *first = json_get(ACP_CALL(acp, "session/list", "{}"), "result");
    json_object *rest = json_get(
        ACP_CALL(acp, "session/list", "{'cursor':%s}", json_str(first, "nextCursor")), "result");
    cr_assert_eq(json_count(json_get(first, "sessions")) + json_count(json_get(rest, "sessions")),
                 COUNT);
    cr_assert_null(json_get(rest, "nextCursor"));
    ASSERT_TEXT(dig_text(rest, "sessions.-1.sessionId"), here);
    ASSERT_TEXT(
        pluck(dig(ACP_CALL(acp, "session/list", "{'cwd':%s}", test_path("")), "result.sessions"),
              NULL, "sessionId"),
        here);
}

HOST_TEST(acp_sessions, a_hold_on_its_servers_outlasts_a_crash_and_ends_with_close_g28)
{
    const char *params = "{'sessionId':%s,'cwd':%s,'mcpServers':[{'name':'docs','command':'true',"
                         "'args':[],'env':[{'name':'A','value':'b'}]}]}";
    acp_t *holder = acp_open("{}");
    acp_t *other = acp_open("{}");
    const char *id = acp_new(holder);
    ASSERT_TEXT(acp_outcome(holder, acp_send(holder, "session/load", params, id, test_path(""))),
                "ok");
    host_crash_all();

    ASSERT_HAS(acp_outcome(other, acp_send_load(other, id)), "another client has it open");
    ASSERT_TEXT(acp_outcome(holder, send_close(holder, id)), "ok");
    acp_load(other, id);
    ASSERT_TEXT(pluck(host_events(id), "servers.given", "names"), "[\"docs\"] []");
}

/* An editor that reads only when the test does. */

enum { FLOOD_COUNT = 10, FLOOD_SIZE = MIB };

typedef struct {
    acp_t *acp;
    int fd;
    buf_t read;
} laggard_t;

static laggard_t open_laggard(void)
{
    int ends[2];
    cr_assert_eq(pipe2(ends, O_CLOEXEC), 0);
    cr_assert_eq(fcntl(ends[0], F_SETFL, O_NONBLOCK), 0);
    acp_t *acp = acp_open_with(LAUNCH("acp", .open_input = true, .output_fd = ends[1]), "{}");
    close(ends[1]);
    return (laggard_t){.acp = acp, .fd = ends[0]};
}

static const char *catch_up(laggard_t *self)
{
    char block[64 * KIB];
    for (ssize_t size; (size = read(self->fd, block, sizeof block)) > 0; usleep(200))
        buf_add(&self->read, block, (size_t)size);
    return buf_text(&self->read);
}

static bool is_backed_up(const laggard_t *self)
{
    int size = 0;
    return ioctl(self->fd, FIONREAD, &size) == 0 && size > 32 * KIB;
}

static size_t tildes_in(const laggard_t *self)
{
    size_t count = 0;
    for (size_t i = 0; i < self->read.size; i++)
        count += self->read.data[i] == '~';
    return count;
}

static void flood(const char *id)
{
    const char *text = memset(arena_alloc(test_arena(), FLOOD_SIZE + 1), '~', FLOOD_SIZE);
    for (int i = 0; i < FLOOD_COUNT; i++)
        TROUPE_OK("run", "-s", id, "--shell", "-", .input = FORMAT("#%s", text));
}

HOST_TEST(acp_sessions, a_stalled_editor_delays_nobody_is_sent_little_and_then_misses_nothing)
{
    acp_t *acp = acp_open("{}");
    const char *id = acp_new(acp);
    laggard_t slow = open_laggard();
    acp_send_load(slow.acp, id);
    EVENTUALLY(strstr(catch_up(&slow), "currentModeId"));
    ASSERT_TEXT(acp_outcome(acp, send_close(acp, id)), "ok");

    flood(id);
    TROUPE_OK("run", "-s", id, "--shell", "echo THE END");
    /* What it had fetched by now comes before this answer. */
    acp_send(slow.acp, "no/method", "{}");
    acp_send(slow.acp, "session/set_mode", "{'sessionId':%s,'modeId':'plan'}", id);
    host_await(id, "session.updated", 2);
    EVENTUALLY(strstr(catch_up(&slow), "THE END\\n"));

    ASSERT_HAS(slow.read.data, "no/method");
    cr_assert_lt(strstr(slow.read.data, "no/method") - slow.read.data, 8 * MIB);
    cr_assert_geq(tildes_in(&slow), 2 * FLOOD_COUNT * FLOOD_SIZE);
    cr_assert_eq(test_count(slow.read.data, "\"completed\""), FLOOD_COUNT + 1);
    buf_free(&slow.read);
}

HOST_TEST(acp_sessions, a_load_that_is_cancelled_halfway_leaves_the_live_stream_g26)
{
    const char *id = PROMPT("hello");
    flood(id);
    laggard_t slow = open_laggard();
    send_resume(slow.acp, id, test_path(""));
    int64_t load = acp_send_load(slow.acp, id);
    EVENTUALLY(is_backed_up(&slow));
    acp_notify(slow.acp, "$/cancel_request", "{'requestId':%i}", load);
    TROUPE_OK("run", "-s", id, "--shell", "echo THE END");

    EVENTUALLY(strstr(catch_up(&slow), "THE END\\n"));
    ASSERT_HAS(slow.read.data, "-32800");
    cr_assert_lt(tildes_in(&slow), FLOOD_COUNT * FLOOD_SIZE);
    buf_free(&slow.read);
}
