/* Which failures are tried again, when, and what the user is told (G5). */
#include "tests/unit/model/talk.h"

static void begin(void)
{
    talk_begin(API_CHAT);
}

TestSuite(failure, .timeout = 30, .init = begin, .fini = talk_end);

#define ERROR(members) "{'error':{" members "}}"

Test(failure, the_body_counts_before_the_status)
{
    static const struct {
        int status;
        bool transient;
        const char *body;
        const char *told;
    } cases[] = {
        {429, true, ERROR("'message':'Slow down'"), "HTTP 429 from http://model.invalid/v1"},
        {429, true, ERROR("'message':'Your input token count a minute is too high'"), "too high"},
        {408, true, "", "failed"},
        {409, true, "null", "failed"},
        {502, true, "<html>Bad\n gateway</html>", "Bad gateway"},
        {529, true, ERROR("'type':'overloaded_error','message':'Overloaded'"), "Overloaded"},
        {429, false, ERROR("'type':'insufficient_quota','message':'Quota.'"), "Quota; add credit"},
        {429, false, ERROR("'code':'project_spend_limit_exceeded'"), "add credit"},
        {429, false, ERROR("'details':{'error_code':'enforced_spend_limit_reached'}"),
         "add credit"},
        {400, false, ERROR("'message':'You reached your specified API usage limits'"),
         "add credit"},
        {402, false, ERROR("'code':402,'message':'Pay'"), "add credit"},
        {400, false, ERROR("'code':'context_length_exceeded'"), "start a new session"},
        {500, false, ERROR("'message':'It exceeds the available context size'"), "new session"},
        {400, false, ERROR("'code':'invalid_encrypted_content'"), "with another model"},
        {413, false, "", "start a new session"},
        {401, false, ERROR("'message':'Revoked'"), "Revoked; check the provider's key"},
        {400, false, "[" ERROR("'message':'API key not valid'") "]", "check the provider's key"},
        {404, false, "{'error':'pull it first'}", "pull it first; check the model's name"},
        {422, false, "{'detail':'Odd field'}", "Odd field"},
        {400, false, ERROR("'message':'Upstream','metadata':{'raw':'No'}"), "Upstream: No"},
        {400, false, "raw \377 bytes", "raw \uFFFD bytes"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        talk_refuse(cases[i].status, "{}", cases[i].body);
        ASSERT_FAILS(cases[i].transient, cases[i].told);
        ASSERT_HAS(talk.end.failure, "test/mock");
        cr_assert_not(talk.end.retry_after_ms.known);
    }
}

Test(failure, an_error_inside_a_stream_is_classified_as_one_outside_it_f14)
{
    STREAM(ERROR("'code':401,'message':'Revoked'"));
    ASSERT_FAILS(false, "refused the key");
    STREAM("{'type':'error','error':{'type':'invalid_request_error','message':'Odd'}}");
    ASSERT_FAILS(false, "Odd");
    STREAM("{'type':'error','code':'context_length_exceeded','message':'Long'}");
    ASSERT_FAILS(false, "start a new session");
    talk_stream("event: error\ndata: the worker died\n\n");
    ASSERT_FAILS(true, "the worker died");
}

Test(failure, the_provider_may_say_when_to_try_again)
{
#define DATE "'date':'Sun, 06 Nov 1994 08:49:37 GMT',"
    static const struct {
        const char *headers;
        int64_t wait_ms;
    } cases[] = {
        {"{'retry-after':'7200'}", 7200000},
        {"{'retry-after':'0'}", 0},
        {"{'retry-after':'1.5'}", 1500},
        {"{'retry-after':'2','retry-after-ms':'250'}", 250},
        {"{" DATE "'retry-after':'Sun, 06 Nov 1994 08:50:37 GMT'}", 60000},
        {"{'retry-after':'Sun, 06 Nov 1994 08:50:37 GMT'}", 0},
        {"{'retry-after':'1e400'}", INT64_C(2592000000)},
        {"{'retry-after':'-1'}", -1},
        {"{'retry-after':'nan'}", -1},
        {"{'retry-after':'soon'}", -1},
        {"{'retry-after':''}", -1},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        talk_refuse(429, cases[i].headers, "");
        maybe_t wait = talk.end.retry_after_ms;
        cr_assert_eq(wait.known ? wait.value : -1, cases[i].wait_ms, "%s", cases[i].headers);
    }
}

Test(failure, the_provider_may_say_whether_to_try_again)
{
    talk_refuse(500, "{'x-should-retry':'false'}", "no");
    ASSERT_FAILS(false, "no");
    talk_refuse(400, "{'x-should-retry':'true'}", "yes");
    ASSERT_FAILS(true, "yes");
    talk_refuse(402, "{'retry-after':'1'}", "in flight");
    ASSERT_FAILS(true, "in flight");
}

Test(failure, a_success_that_is_no_stream_is_named)
{
    talk_stream("<!doctype html><title>Sign in</title>");
    ASSERT_FAILS(false, "a web page");
    talk_stream(talk_json("{'choices':[{'message':{'content':'Hi'}}]}"));
    ASSERT_FAILS(false, "plain JSON");
    talk_stream(talk_json(ERROR("'code':503,'message':'Loading'")));
    ASSERT_FAILS(true, "Loading");
    talk_refuse(308, "{'location':'https://moved.invalid/v1'}", "");
    ASSERT_FAILS(false, "never followed");
    ASSERT_HAS(talk.end.failure, "https://moved.invalid/v1");
}

Test(failure, an_error_page_that_is_endless_or_stalls_is_judged_by_its_start)
{
    talk_ask();
    wire.status = 403;
    for (int i = 0; i < 10000; i++)
        talk_send("<p>Forbidden</p>");
    ASSERT_FAILS(false, "Forbidden");
    cr_assert_lt(strlen(talk.end.failure), KIB);

    talk_ask();
    wire.status = 401;
    talk_wait(300 * SECOND_MS);
    ASSERT_FAILS(false, "refused the key");
}

Test(failure, no_answer_names_the_url_and_no_failure_holds_a_secret)
{
    talk.secrets.base_url = "http://me:hunter2@model.invalid/v1?token=hunter2";
    talk.secrets.proxy = "http://me:hunter2@proxy.invalid";
    talk_ask();
    wire_end("cannot connect through http://me:hunter2@proxy.invalid", false);
    ASSERT_FAILS(true, "no answer at http://model.invalid/v1/chat/completions: cannot connect");
    ASSERT_LACKS(talk.end.failure, "hunter2");

    talk_ask();
    wire_end("self-signed certificate", true);
    ASSERT_FAILS(false, "SSL_CERT_FILE");

    for (int size = 980; size < 1000; size++) {
        talk_refuse(401, "{}", FORMAT(ERROR("'message':'%0*d" TALK_KEY "'"), size, 0));
        ASSERT_LACKS(talk.end.failure, "sk-");
    }
    talk.secrets.key = NULL;
    talk_refuse(401, "{}", "");
    ASSERT_FAILS(false, "none is set");
}

Test(failure, a_server_that_repeats_the_url_gives_away_none_of_its_secrets)
{
    talk.secrets.base_url = "http://me:hunter2@model.invalid/v1?api-version=1-preview&key=t0ken-9";
    talk_refuse(308, "{'location':'https://model.invalid/v1/x?api-version=1-preview&key=t0ken-9'}",
                "");
    ASSERT_FAILS(false, "https://model.invalid/v1/x?api-version=1-preview&key=[redacted]");
    talk_refuse(404, "{}", "Cannot POST /v1/x?key=t0ken-9 as me:hunter2");
    ASSERT_FAILS(false, "Cannot POST /v1/x?key=[redacted] as me:[redacted]");
}
