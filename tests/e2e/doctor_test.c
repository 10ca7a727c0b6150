/* troupe doctor on sound and broken set-ups; and the bound on the logs that it points to. */
#include "proto/os/file.h"
#include "proto/os/log.h"
#include "tests/e2e/hosted.h"
#include "tests/support/mcp.h"

#include <sys/stat.h>

/* The findings of one check. Whatever is not ok must come with a fix. */
static json_object *findings(command_t *doctor, int code, const char *check)
{
    json_object *all = dig(parse_json(ASSERT_EXIT(doctor, code)->out), "findings");
    for (size_t i = 0; i < json_count(all); i++)
        cr_assert_eq(!json_str(json_at(all, i), "fix"),
                     !strcmp(dig_text(json_at(all, i), "verdict"), "ok"));
    return where(all, "check", check);
}

#define DOCTOR(...) TROUPE("doctor", "--json", __VA_ARGS__)
#define ALL(found, field) pluck(found, NULL, field)

HOST_TEST(doctor, a_sound_set_up_passes_and_nothing_is_started_or_made)
{
    const char *report = TROUPE_OK("doctor");

    ASSERT_HAS(report, host_home()->config);
    ASSERT_HAS(report, host_path("logs"));
    ASSERT_HAS(report, "ok    keys      openai has one, from OPENAI_API_KEY\n");
    ASSERT_LACKS(report, MODEL_KEY);
    cr_assert_eq(host_process_count(NULL), 0);
    cr_assert_not(test_exists(host_path("state")));
    cr_assert_eq(model_request_count(), 0);

    TROUPE_OK("run", "hello");
    ASSERT_HAS(ALL(findings(DOCTOR(NULL), 0, "stores"), "text"), "are sound");
    ASSERT_HAS(ALL(findings(DOCTOR(NULL), 0, "host"), "text"), "are running");
}

HOST_TEST(doctor, a_mistake_in_the_config_fails_and_an_unknown_key_warns)
{
    HOST_CONFIG("{'modle':'a/b'}");
    ASSERT_TEXT(ALL(findings(DOCTOR(NULL), 0, "config"), "fix"), "did you mean model?");

    test_write(host_home()->config, "{\n\"mode\" \"ask\"}");
    ASSERT_HAS(ALL(findings(DOCTOR(NULL), 1, "config"), "text"), "line 2");
}

HOST_TEST(doctor, a_low_limit_on_open_files_warns)
{
    const char *report =
        TROUPE_OK("-c", "ulimit -n 200; \"$0\" doctor", TROUPE_PROGRAM, .program = "sh");

    ASSERT_HAS(report, "may open only 200 files");
}

HOST_TEST(doctor, a_missing_key_fails_only_for_the_model_in_use)
{
    ASSERT_HAS(ALL(findings(DOCTOR(.env = {"TROUPE_MODEL", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"}),
                            1, "model"),
                   "fix"),
               "set OPENAI_API_KEY");

    HOST_CONFIG("{'providers':{'mine':{'base_url':%s,'key_command':'exit 7'}}}", model_url("/v1"));
    ASSERT_HAS(ALL(findings(DOCTOR(NULL), 0, "keys"), "text"), "exited with 7");
    ASSERT_HAS(ALL(findings(DOCTOR(.env = {"TROUPE_MODEL=mine/x"}), 1, "keys"), "verdict"), "fail");
}

HOST_TEST(doctor, servers_and_agents_are_tried_and_ended_and_their_secrets_are_not_shown)
{
    const char *web = mcp_http("web", "");
    size_t process_count = host_process_count(NULL);
    HOST_CONFIG(
        "{'mcpServers':{'noisy':{%j},'stubborn':{%j},'web':{%j},'lost':{'command':'no-such'},"
        "'sick':{'command':'sh','args':['-c','echo bad $T >&2'],'env':{'T':'hunter2-token'}}},"
        "'agents':{'mine':{'command':%s,'args':['record','{}']},"
        "'lost':{'command':'no-such'}},'plugins':{'gone':{'command':'./gone'}}}",
        mcp_stdio("noisy", "noisy"), mcp_stdio("stubborn", "stubborn"), web, AGENT_PROGRAM);

    command_t *doctor = DOCTOR(NULL);

    ASSERT_TEXT(ALL(findings(doctor, 1, "mcp"), "verdict"), "ok ok ok fail fail");
    ASSERT_HAS(ALL(findings(doctor, 1, "mcp"), "text"), "its stderr ends with: bad [redacted]");
    ASSERT_HAS(ALL(findings(doctor, 1, "agents"), "text"),
               "mine starts and answers lost: there is no program");
    ASSERT_TEXT(ALL(findings(doctor, 1, "plugins"), "verdict"), "fail");
    cr_assert_eq(host_process_count(NULL), process_count);
}

HOST_TEST(doctor, an_agent_that_stays_silent_is_a_warning)
{
    HOST_CONFIG("{'agents':{'mute':{'command':'sleep','args':['999']}},'hosting':{'start':0.1}}");

    ASSERT_HAS(ALL(findings(DOCTOR(NULL), 0, "agents"), "text"),
               "mute: it has not answered in 0.1 s");
    cr_assert_eq(host_process_count(NULL), 0);
}

HOST_TEST(doctor, each_kind_of_damage_to_a_store_is_found_and_left_as_it_is)
{
    TROUPE_OK("run", "a needle");
    TROUPE_OK("down");
    const char *data = host_path("state/registry/data.mdb");
    SH("cp \"$0\" sound", data);
    static const char *const damages[] = {
        "LC_ALL=C sed s/needle/noodle/g sound > \"$0\"",
        "head -c 8192 sound > \"$0\"",
        "{ head -c 8192 sound; tail -c +8193 sound | LC_ALL=C tr -c x x; } > \"$0\"",
        "echo junk > \"$0\"",
        ": > \"$0\"",
    };
    for (size_t i = 0; i < ARRAY_COUNT(damages); i++) {
        SH(damages[i], data);
        const char *before = SH("cksum \"$0\"", data);

        json_object *stores = where(findings(DOCTOR(NULL), 1, "stores"), "verdict", "fail");

        ASSERT_HAS(ALL(stores, "text"), "state/registry is damaged");
        ASSERT_HAS(ALL(stores, "fix"), "backup");
        ASSERT_TEXT(SH("cksum \"$0\"", data), before);
    }
}

HOST_TEST(doctor, a_copy_of_the_program_without_its_parts_says_what_is_missing)
{
    SH("mkdir bin && cp \"$0\" bin/", TROUPE_PROGRAM);

    json_object *programs = findings(DOCTOR(.program = test_path("bin/troupe")), 1, "programs");

    ASSERT_HAS(ALL(programs, "text"), "lacks supervisor");
    str_list_t parts = file_list(test_arena(), BUILD_FOLDER "/libexec/troupe");
    cr_assert_gt(parts.count, 0);
    LIST_EACH (part, &parts)
        ASSERT_HAS(ALL(programs, "text"), ARENA_CONCAT(test_arena(), " ", *part));
}

/* For .env: a PATH that starts with a program of this name, which is this line of sh. */
static const char *path_with(const char *name, const char *script)
{
    SH("mkdir -p bin && printf '#!/bin/sh\\n%s\\n' \"$1\" > bin/$0 && chmod +x bin/$0", name,
       script);
    return ARENA_CONCAT(test_arena(), "PATH=", test_path("bin"), ":", getenv("PATH"));
}

HOST_TEST(doctor, a_program_on_the_users_path_that_is_too_old_is_named_with_its_version)
{
    path_with("git", "echo git version 2.9.5");
    path_with("rg", "echo ripgrep 11.0.2; echo PCRE2 13.1");
    const char *path = path_with("shfmt", "echo v3.5.1");

    json_object *programs = findings(DOCTOR(.env = {path}), 1, "programs");

    ASSERT_TEXT(ALL(programs, "verdict"), "fail fail fail ok");
    ASSERT_HAS(ALL(programs, "text"),
               ARENA_CONCAT(test_arena(), "git 2.9.5 at ", test_path("bin")));
    ASSERT_HAS(ALL(programs, "text"), "rg 11.0.2 at");
    ASSERT_HAS(ALL(programs, "text"), "shfmt 3.5.1 at");
    ASSERT_HAS(ALL(programs, "fix"), "git 2.38 or later");
}

HOST_TEST(doctor, a_newer_program_or_one_with_no_version_passes_and_a_broken_one_fails)
{
    path_with("git", "echo git version 2.100.0");
    const char *path = path_with("shfmt", "echo '(devel)'");
    const char *sound = ALL(findings(DOCTOR(.env = {path}), 0, "programs"), "text");
    ASSERT_HAS(sound, "git 2.100.0, ");
    ASSERT_HAS(sound, "shfmt, ");

    path_with("rg", "exit 126");
    ASSERT_HAS(ALL(findings(DOCTOR(.env = {path}), 1, "programs"), "text"), "status 126");
}

HOST_TEST(doctor, a_libcurl_that_is_too_old_is_named_with_its_version)
{
    test_write("old.c", "struct { int age; char *version; } info = {0, \"7.81.0\"};\n"
                        "void *curl_version_info(void) { return &info; }\n");
    SH("cc -shared -fPIC -o libcurl.so.4 old.c");
    command_setenv("LD_LIBRARY_PATH", test_path(""));

    json_object *programs = findings(DOCTOR(NULL), 1, "programs");

    ASSERT_HAS(ALL(programs, "text"), "libcurl 7.81.0 is too old");
    ASSERT_HAS(ALL(programs, "fix"), "7.87 or later");
}

HOST_TEST(doctor, a_host_that_runs_from_another_prefix_warns_until_it_is_restarted)
{
    SH("mkdir other && cp -r \"$0/bin\" \"$0/libexec\" other && other/bin/troupe run hello",
       BUILD_FOLDER);

    json_object *host = findings(DOCTOR(NULL), 0, "host");
    ASSERT_HAS(ALL(host, "text"), test_path("other/libexec/troupe"));
    ASSERT_HAS(ALL(host, "fix"), "troupe restart");

    TROUPE_OK("restart");
    ASSERT_TEXT(ALL(findings(DOCTOR(NULL), 0, "host"), "verdict"), "ok");
}

static off_t size_of(const char *path)
{
    struct stat info = {0};
    stat(path, &info);
    return info.st_size;
}

HOST_TEST(doctor, a_log_is_cut_to_its_last_lines_whoever_wrote_them)
{
    TROUPE_OK("up");
    static const char *const logs[] = {"logs/broker.log", "logs/supervisor.log", "logs/shell.log"};
    for (size_t i = 0; i < ARRAY_COUNT(logs); i++)
        SH("seq 300000 > lines; dd status=none bs=4M oflag=append conv=notrunc if=lines of=\"$0\"",
           host_path(logs[i]));

    for (size_t i = 0; i < ARRAY_COUNT(logs); i++) {
        const char *log = host_path(logs[i]);
        EVENTUALLY(size_of(log) < LOG_SIZE_MAX && strstr(test_read(log), "\n300000\n"));
    }
}
