/* The doctor's judgements that no test can stage for real. */
#include "tools/cli/doctor/doctor.h"

#include "tests/support/support.h"
#include "tools/cli/doctor/probe.h"

TestSuite(doctor, .timeout = 60);

#define IN_LOGIN "0::/user.slice/user-1000.slice/session-3.scope\n"
#define IN_USER_UNIT "0::/user.slice/user-1000.slice/user@1000.service/app.slice/troupe.service\n"
#define KILLS "[Login]\n#KillUserProcesses=no\n KillUserProcesses = yes\r\n"

Test(doctor, warns_exactly_when_a_logout_would_end_the_host)
{
    static const struct {
        login_t login;
        const char *fix; /* its start; NULL for no warning */
    } cases[] = {
        {{"#KillUserProcesses=no\n", IN_LOGIN, "ada", false}, NULL},
        {{"#KillUserProcesses=yes\n", IN_LOGIN, "ada", false},
         "loginctl enable-linger; troupe down"},
        {{KILLS, IN_LOGIN, "ada", true}, "troupe down; systemctl"},
        {{KILLS "KillUserProcesses=no\n", IN_LOGIN, "ada", false}, NULL},
        {{KILLS, IN_LOGIN, "root", false}, NULL},
        {{KILLS "KillExcludeUsers=ada\nKillExcludeUsers=bo\n", IN_LOGIN, "ada", false}, NULL},
        {{KILLS "KillExcludeUsers=adam\n", IN_LOGIN, "ada", false}, "loginctl"},
        {{KILLS "KillOnlyUsers=bo\n", IN_LOGIN, "ada", false}, NULL},
        {{"KillOnlyUsers=bo ada\n", IN_LOGIN, "ada", false}, "loginctl"},
        {{KILLS, IN_USER_UNIT, "ada", true}, NULL},
        {{"", IN_USER_UNIT, "ada", false}, "loginctl enable-linger"},
        {{KILLS, "0::/system.slice/cron.service\n", "ada", false}, NULL},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        exam_t exam = {.arena = test_arena()};
        check_login(&exam, &cases[i].login);
        const exam_finding_t *finding = exam.findings.items;
        cr_assert_eq(finding->verdict, cases[i].fix ? VERDICT_WARN : VERDICT_OK, "case %zu", i);
        cr_assert(!cases[i].fix || strstr(finding->fix, cases[i].fix) == finding->fix, "case %zu",
                  i);
    }
}

Test(doctor, takes_only_the_host_and_port_of_a_url)
{
    static const char *const cases[][3] = {
        {"https://example.org/v1?key=a:b@c", "example.org", "443"},
        {"http://me:secret@localhost:8080", "localhost", "8080"},
        {"http://[::1]/mcp", "::1", "80"},
        {"http://[::1]:3000?x", "::1", "3000"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        address_t address = address_of(test_arena(), cases[i][0]);
        ASSERT_TEXT(address.host, cases[i][1]);
        ASSERT_TEXT(address.port, cases[i][2]);
    }
}
