#include "proto/base/text.h"
#include "proto/session/arguments.h"
#include "proto/session/tools.h"
#include "tests/support/support.h"

TestSuite(arguments, .timeout = 30);

/* The call as NAME INPUT, or its faults. Both sides have ' for ". */
static const char *normalized(const char *name, const char *input)
{
    arena_t *arena = test_arena();
    invocation_t call = {name, json_parse_object(arena, text_replace(arena, input, "'", "\""))};
    cr_assert(call.input, "%s", input);
    const char *fault = arguments_normalize(arena, &call);
    return text_replace(
        arena, fault ? fault : ARENA_CONCAT(arena, call.name, " ", json_text(arena, call.input)),
        "\"", "'");
}

Test(arguments, other_agents_words_and_quotes_are_taken)
{
    static const char *const cases[][3] = {
        {"Bash", "{'cmd':'1','description':'d','timeout':'10','run_in_background':'True'}",
         "bash {'command':'1','timeout':10,'background':true}"},
        {"shell", "{'command':'ls','cwd':'a','timeout_ms':1500,'background':null}",
         "bash {'command':'ls','workdir':'a','timeout':1.5}"},
        {"Bash", "{'command':'ls','dangerouslyDisableSandbox':true,'description':'d'}",
         "bash {'command':'ls','unsandboxed':true,'reason':'d'}"},
        {"shell",
         "{'command':'ls','sandbox_permissions':'require_escalated','justification':'j','prefix_"
         "rule':['ls']}",
         "bash {'command':'ls','unsandboxed':true,'reason':'j'}"},
        {"EDIT", "{'filePath':'a','oldString':'true','new_string':'','replaceAll':true}",
         "edit {'path':'a','old':'true','new':'','all':true}"},
        {"read_file", "{'path':'a','file_path':'a','start_line':'3','end_line':4}",
         "read {'path':'a','offset':3,'end_line':4}"},
        {"Grep", "{'pattern':'a','-i':true,'-n':true,'-A':2,'output_mode':'content'}",
         "grep {'pattern':'a','ignore_case':true,'after':2,'files_only':false}"},
        {"TodoWrite", "{'todos':'[]'}", "plan {'entries':[]}"},
        {"update_plan", "{'plan':[{'step':'a','status':'pending'}]}",
         "plan {'entries':[{'content':'a','status':'pending'}]}"},
        {"TaskOutput", "{}", "task_output {}"},
        {"mcp__A__b", "{'cmd':'1','description':null}", "mcp__A__b {'cmd':'1','description':null}"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
        ASSERT_TEXT(normalized(cases[i][0], cases[i][1]), cases[i][2]);
}

Test(arguments, every_fault_is_named_at_once_with_what_the_tool_takes)
{
    ASSERT_TEXT(normalized("edit", "{'dry':1,'old':'a','old_string':'b','all':'yes','path':null}"),
                "Nothing was done: edit has no `dry`; `old` and `old_string` are the same "
                "argument, but differ; `all` must be true or false, not 'yes'; `path` is missing; "
                "`new` is missing. edit takes path, old, new, all.");
    ASSERT_HAS(normalized("bash", "{'command':'ls\\u0000; rm a'}"), "no NUL");
    ASSERT_HAS(normalized("bash", "{'command':'ls','file_path':'a'}"), "no `file_path`");
    ASSERT_HAS(normalized("bash", "{'command':'ls','timeout':'Infinity'}"), "must be a number");
    ASSERT_HAS(normalized("grep", "{'pattern':'a','-c':1}"), "no `-c`");
    ASSERT_HAS(normalized("grep", "{'pattern':'a','output_mode':'count'}"), "cannot be 'count'");
    ASSERT_HAS(
        normalized(
            "plan",
            "{'entries':[{'content':'a','status':'pending'},{'content':'b','status':'done'}]}"),
        "item 2 is {'content':'b'");
    ASSERT_HAS(normalized("agent", "{'prompt':'a','isolation':'b'}"), "no `isolation`");
    ASSERT_HAS(normalized("plan", "{'entries':[{'content':'a','status':'soon'}]}"), "in_progress");
    ASSERT_HAS(normalized("teleport", "{}"), "'teleport'. The tools are: bash, read");
    ASSERT_HAS(normalized("apply_patch", "{}"), "Use edit or write.");
}

Test(arguments, a_timeout_over_an_hour_is_for_the_background_alone)
{
    ASSERT_HAS(normalized("bash", "{'command':'a','timeout':'120000','background':'false'}"),
               "in seconds, so 120000 is 33.3 hours");
    ASSERT_LACKS(normalized("bash", "{'command':'a','timeout':3600}"), "Nothing");
    ASSERT_LACKS(normalized("bash", "{'command':'a','timeout':7200,'background':true}"), "Nothing");
}

Test(arguments, an_mcp_call_is_a_call_of_the_tool_that_it_names_and_of_no_built_in_one)
{
    ASSERT_TEXT(normalized("mcp_call", "{'name':'mcp__a__b','arguments':{'n':'1'}}"),
                "mcp__a__b {'n':'1'}");
    ASSERT_TEXT(normalized("mcp_call", "{'tool':'mcp__a__b','args':'{}'}"), "mcp__a__b {}");
    ASSERT_TEXT(normalized("mcp_call", "{'name':'mcp__a__b'}"), "mcp__a__b {}");
    ASSERT_HAS(normalized("mcp_call", "{'name':'mcp__a__b','arguments':[]}"), "must be an object");
    ASSERT_HAS(normalized("mcp_call", "{'name':'bash'}"), "is not of the form");
    ASSERT_HAS(normalized("mcp_call", "{'name':'mcp_call'}"), "is not of the form");
}

Test(arguments, what_is_taken_fits_the_tool_and_is_taken_again_unchanged)
{
    static const char *const keys[] = {
        "path",       "File_Path", "cmd",  "command",     "pattern", "-C", "id",
        "timeout_ms", "todos",     "plan", "description", "_",       ""};
    static const char *const values[] = {"'a'", "''", "'7'", "7", "-1", "'true'", "null", "'[]'"};
    str_list_t names = tool_names(test_arena());
    uint64_t seed = 1;
    int taken_count = 0;
    for (int round = 0; round < 3000; round++) {
        buf_t text = {0};
        buf_putc(&text, '{');
        for (int count = (int)test_random(&seed, 3); count >= 0; count--) {
            json_put_key(&text, keys[test_random(&seed, ARRAY_COUNT(keys))]);
            json_format(&text, values[test_random(&seed, ARRAY_COUNT(values))]);
        }
        buf_putc(&text, '}');
        invocation_t call = {names.items[test_random(&seed, names.count)],
                             json_parse_object(test_arena(), buf_finish(&text, test_arena()))};
        if (arguments_normalize(test_arena(), &call))
            continue;
        taken_count++;
        cr_assert(tool_input_fits(call.name, call.input));
        invocation_t again = call;
        cr_assert_null(arguments_normalize(test_arena(), &again));
        ASSERT_TEXT(json_text(test_arena(), again.input), json_text(test_arena(), call.input));
    }
    cr_assert_gt(taken_count, 30);
}
