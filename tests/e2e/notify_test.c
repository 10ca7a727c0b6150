/* Notifications, with a real command and a real server. tests/sim has the crashes at each step. */
#include "proto/base/text.h"
#include "store/home/vault.h"
#include "tests/e2e/hosted.h"
#include "tests/e2e/repo.h"

#include <arpa/inet.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

static const char *heard(void)
{
    return test_read("../heard");
}

/* A command that records its arguments and two variables, and then does what ../then says. */
static void use_command(void)
{
    test_write("../then", "");
    HOST_CONFIG("{'notify':{'command':'sh','args':['-c',%s,'sh']}}",
                "echo \"<$1|$2|$MARK|$OPENAI_API_KEY>\" >> ~/heard; . ~/then");
}

HOST_TEST(notify, a_job_is_announced_once_across_a_crash_unless_it_is_followed_to_its_end)
{
    use_command();
    MODEL_SCRIPT("{'slow':[{'chunks':['Hel',{'wait':'go'},'lo']}],'':['Hi']}");
    TROUPE_OK("run", "--name", "watched", "work");
    ASSERT_TEXT(pluck(host_events("watched"), "notification.ended", "followed"), "true");

    command_t *killed = TROUPE_START("run", "--name", "orphan", "slow", .env = {"MARK=mine"});
    AWAIT_OUT(killed, "Hel");
    kill(killed->pid, SIGKILL);
    command_wait(killed);
    test_write("../then", SH_AWAIT("~/shown"));
    test_write("go", "");
    EVENTUALLY(*heard());
    host_crash_all();
    TROUPE_OK("up");
    test_write("../shown", "");

    ASSERT_TEXT(dig_text(host_await("orphan", "notification.ended", 1), "failure"), "null");
    ASSERT_TEXT(heard(), FORMAT("<troupe: orphan is done|Session orphan in %s is done.\n"
                                "To go on: troupe attach orphan|mine|>\n",
                                dig_text(host_show("orphan"), "cwd")));
    EVENTUALLY(!vault_names(test_arena(), host_home()).count);
}

HOST_TEST(notify, a_hosted_job_is_announced_though_a_run_is_queued_behind_it)
{
    hosted_config("", "'notify':{'command':'true'},");
    PROMPT("--agent", "mine", "--name", "it", SLOW_STEPS);
    command_t *queued = TROUPE_START("run", "-s", "it", "two");
    host_await("it", "prompt", 2);
    scene_release();
    ASSERT_EXIT(queued, 0);

    host_await("it", "notification.ended", 2);
    json_object *events = host_events("it");
    ASSERT_TEXT(pluck(events, "notification.due", "title"),
                "troupe: it is done troupe: it is done");
    cr_assert_eq(test_count(pluck(events, "notification.ended", "followed"), "true"), 1);
    ASSERT_TEXT(pluck(events, "notification.ended", "failure"), "null null");
}

HOST_TEST(notify, a_merge_with_a_check_is_announced_only_if_its_client_has_gone)
{
    use_command();
    repo_name_user();
    repo_make("echo a > a");
    TROUPE_OK("run", "--worktree", "--no-sandbox", "--name", "job", "--shell", "echo b > b");
    ASSERT_EXIT(TROUPE("merge", "job", "--check", "false"), 1);
    ASSERT_TEXT(pluck(host_events("job"), "notification.ended", "followed"), "true true");

    command_t *killed = TROUPE_START("merge", "job", "--check", SH_AWAIT("~/go"));
    host_await("job", "script.started", 2);
    kill(killed->pid, SIGKILL);
    command_wait(killed);
    test_write("../go", "");
    host_await("job", "notification.ended", 3);
    ASSERT_HAS(heard(), "<troupe: job is merged into ");
    cr_assert_eq(test_count(heard(), "<troupe"), 1);
}

HOST_TEST(notify, a_failing_command_shows_in_status_and_doctor_and_is_tried_again)
{
    ASSERT_HAS(ASSERT_EXIT(TROUPE("doctor", "--notify"), 1)->out, "has no \"notify\"");
    use_command();
    test_write("../then", "echo no desktop >&2; exit 3");
    ASSERT_HAS(ASSERT_EXIT(TROUPE("doctor", "--notify"), 1)->out, "status 3: no desktop");

    PROMPT("--name", "s", "work");
    EVENTUALLY(strstr(TROUPE("status")->out, "status 3: no desktop"));
    TROUPE_OK("run", "-s", "s", "more");
    test_write("../then", "");
    host_await("s", "notification.ended", 2);
    ASSERT_LACKS(TROUPE("status")->out, "no desktop");
    ASSERT_TEXT(pluck(host_events("s"), "notification.ended", "failure"), "null null");
}

static int listen_on_loopback(int *port)
{
    struct sockaddr_in address = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    cr_assert(bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, 1) == 0 &&
              getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) == 0);
    *port = ntohs(address.sin_port);
    return fd;
}

/* Takes a request whose body ends with `end`, and answers it with this status. */
static const char *serve(int listener, const char *end, int status)
{
    EVENTUALLY(poll(&(struct pollfd){listener, .events = POLLIN}, 1, 0) == 1);
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    buf_t request = {0};
    while (!text_ends(buf_text(&request), end)) {
        char block[KIB];
        ssize_t size = read(fd, block, sizeof block);
        cr_assert_gt(size, 0, "it sent only: %s", buf_text(&request));
        buf_add(&request, block, (size_t)size);
    }
    dprintf(fd, "HTTP/1.1 %d X\r\nContent-Length: 2\r\n\r\n{}", status);
    close(fd);
    return buf_finish(&request, test_arena());
}

HOST_TEST(notify, a_request_is_posted_with_a_link_until_the_server_takes_or_refuses_it)
{
    int port;
    int listener = listen_on_loopback(&port);
    HOST_CONFIG("{'web_url':'https://box.example','notify':{'url':%s}}",
                FORMAT("http://127.0.0.1:%d/hidden-topic", port));
    MODEL_SCRIPT("[{'bash':'rm -f old'}, 'Done']");
    const char *page = ARENA_CONCAT(test_arena(), "https://box.example/#/session/",
                                    PROMPT("--name", "ship", "work"));
    const char *link = ARENA_CONCAT(test_arena(), page, "/request/",
                                    dig_text(host_await("ship", "request.opened", 1), "request"));
    serve(listener, link, 503);
    const char *request = serve(listener, link, 200);
    ASSERT_HAS(request, "POST /hidden-topic ");
    ASSERT_HAS(request, "\r\nTitle: troupe: ship waits for your answer\r\n");
    ASSERT_HAS(request, ARENA_CONCAT(test_arena(), "\r\nClick: ", link, "\r\n"));
    ASSERT_HAS(request, "rm -f old\nTo go on: troupe attach ship");
    host_await("ship", "notification.ended", 1);

    TROUPE_OK("answer", "ship", "allow");
    ASSERT_HAS(serve(listener, page, 403), "ship is done");
    ASSERT_HAS(dig_text(host_await("ship", "notification.ended", 2), "failure"), "answered 403");
    ASSERT_LACKS(json_text(test_arena(), host_events("ship")), "hidden-topic");
    close(listener);
}

HOST_TEST(notify, a_job_of_several_rounds_has_one_notification_and_one_idle_hook)
{
    HOST_CONFIG("{'notify':{'command':'true'},'hooks':{'Notification':[{'matcher':'idle_prompt',"
                "'hooks':[{'type':'command','command':'echo idle >> ~/heard'}]}]}}");
    PROMPT("--name", "s", "--until", "echo >> rounds; test $(wc -l < rounds) = 3", "work");
    host_await("s", "notification.ended", 1);
    host_await("s", "hook.ended", 1);
    json_object *events = host_events("s");
    ASSERT_TEXT(pluck(events, "notification.due", "title"), "troupe: s is done");
    ASSERT_HAS(pluck(events, "notification.due", "text"), "passed in round 3");
    cr_assert_eq(count_of(events, "hook.due"), 1);
    ASSERT_TEXT(heard(), "idle\n");
    EVENTUALLY(!vault_names(test_arena(), host_home()).count);
}

HOST_TEST(notify, the_interactive_session_rings_and_sets_the_title_and_puts_it_back)
{
    MODEL_SCRIPT("[{'bash':'rm -f old'}, 'Done']");
    command_t *chat = TROUPE_START("--name", "ship", .pty = true, .env = {"TERM=xterm"});
    AWAIT_OUT(chat, "\033[22;2t\033]2;troupe: ");
    command_type(chat, "work\r");
    AWAIT_OUT(chat, "\033]2;troupe: ship (waiting)\033\\\a");
    TROUPE_OK("answer", "ship", "allow");
    AWAIT_OUT(chat, "\033]2;troupe: ship (idle)\033\\\a");
    command_type(chat, "\004");
    ASSERT_HAS(ASSERT_EXIT(chat, 0)->out, "\033[23;2t");
    cr_assert_eq(test_count(chat->out, "\a"), 2);
}
