/* A server's form as questions, and answers as its values. */
#include "actors/capability/mcp/forms/interview.h"
#include "tests/support/pluck.h"

TestSuite(form, .timeout = 60);

#define COLOURS "'oneOf':[{'const':'#f00','title':'Red'},{'const':'#0f0','title':'Green, light'}]"

static json_object *form_of(const char *schema, bool is_required)
{
    return parse_json(
        test_json("{'message':'Well?','requestedSchema':{'properties':{'x':%j},'required':[%s]}}",
                  test_json(schema), is_required ? "x" : "y"));
}

static const char *read_as(json_object *form, const char *answer)
{
    form_answer_t read = form_read_answer(test_arena(), form, 0, answer);
    return read.declines ? "declined"
           : read.unfit  ? read.unfit
           : read.member ? read.member + strlen("\"x\":")
                         : "nothing";
}

Test(form, an_answer_becomes_a_value_of_the_fields_type_or_is_told_what_fits)
{
    static const char *const cases[][3] = {
        {"{'type':'string'}", "a \"b\"", "\"a \\\"b\\\"\""},
        {"{'type':'string'}", "12", "\"12\""},
        {"{'type':'string'}", "Decline", "declined"},
        {"{'type':'string'}", "skip", "this field is required"},
        {"{'type':'string','default':'deny'}", "deny", "\"deny\""},
        {"{'type':'string','default':''}", "skip", "\"\""},
        {"{'type':'string','maxLength':2}", "éé", "\"éé\""},
        {"{'type':'string','maxLength':2}", "abc", "it must be text (at most 2 characters)"},
        {"{'type':'string','format':'email'}", "me", "it must be an email address"},
        {"{'type':'string','format':'date'}", "2030-12-01", "\"2030-12-01\""},
        {"{'type':'integer'}", "-007", "-7"},
        {"{'type':'integer'}", "1.5", "it must be a whole number"},
        {"{'type':'integer','minimum':1,'maximum':5}", "6", "it must be a whole number (1 to 5)"},
        {"{'type':'number'}", ".5", "0.5"},
        {"{'type':'number'}", "nan", "it must be a number"},
        {"{'type':['null','integer']}", "3", "3"},
        {"{'anyOf':[{'type':'string'},{'type':'null'}],'default':null}", "3", "\"3\""},
        {"{'anyOf':[{'enum':['a','b']},{'type':'null'}]}", "2", "\"b\""},
        {"{'anyOf':[{'const':'a','title':'A'},{'type':'null'}]}", "A", "\"a\""},
        {"{'type':'boolean'}", "N", "false"},
        {"{'type':'boolean'}", "perhaps", "it must be yes or no"},
        {"{'enum':['skip','deny']}", "deny", "\"deny\""},
        {"{'enum':['2','1']}", "1", "\"1\""},
        {"{'enum':['a','b'],'enumNames':['Same','Same']}", "Same", "it must be one of the options"},
        {"{" COLOURS "}", "red", "\"#f00\""},
        {"{" COLOURS "}", "#0f0", "\"#0f0\""},
        {"{'type':'array','items':{" COLOURS "}}", "2, Red,1", "[\"#0f0\",\"#f00\"]"},
        {"{'type':'array','items':{" COLOURS "}}", "Green, light", "[\"#0f0\"]"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++)
        ASSERT_TEXT(read_as(form_of(cases[i][0], true), cases[i][1]), cases[i][2]);
    ASSERT_TEXT(read_as(form_of("{'type':'number'}", false), "skip"), "nothing");
}

Test(form, the_default_that_a_question_shows_gives_the_schemas_own)
{
    static const char *const cases[][3] = {
        {"{'type':'boolean','default':false}", "no", "false"},
        {"{'type':'number','default':95.5}", "95.5", "95.5"},
        {"{" COLOURS ",'default':'#f00'}", "Red", "\"#f00\""},
        {"{'type':'array','items':{" COLOURS "},'default':['#0f0','#f00']}", "Green, light, Red",
         "[\"#0f0\",\"#f00\"]"},
        {"{'type':'string'}", "skip", "nothing"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(cases); i++) {
        json_object *form = form_of(cases[i][0], false);
        ASSERT_TEXT(form_question(test_arena(), form, 0, "s", NULL).preset, cases[i][1]);
        ASSERT_TEXT(read_as(form, cases[i][1]), cases[i][2]);
    }
}

Test(form, any_whole_number_is_taken_exactly_if_it_is_in_bounds)
{
    json_object *form = form_of("{'type':'integer','minimum':0}", true);
    unsigned short seed[] = {1, 2, 3};
    for (int i = 0; i < 1000; i++) {
        intmax_t number = (intmax_t)jrand48(seed) * nrand48(seed);
        const char *text = FORMAT("%jd", number);
        ASSERT_TEXT(read_as(form, text),
                    number < 0 ? "it must be a whole number (at least 0)" : text);
    }
}

Test(form, what_cannot_be_asked_is_refused_in_words)
{
    arena_t *arena = test_arena();
    ASSERT_HAS(form_check(arena, form_of("{'type':'object'}", true)), "field 1");
    ASSERT_HAS(form_check(arena, parse_json(test_json("{'mode':'url','message':'Go'}"))), "mode");
    ASSERT_HAS(form_check(arena, NULL), "no message");
    interview_t interview = {0};
    json_object *form = form_of("{'type':'string'}", true);
    for (int i = 0; i < INTERVIEW_FORM_COUNT_MAX; i++)
        cr_assert_null(interview_add(&interview, arena, arena, "1", form));
    ASSERT_HAS(interview_add(&interview, arena, arena, "1", form), "the limit");
}

Test(form, a_question_shows_no_secret_of_its_server)
{
    arena_t *arena = test_arena();
    const char *variable = "TOKEN=hunter2-hunter2-hunter2";
    json_object *form = form_of(
        "{'type':'string','default':'hunter2-hunter2-hunter2','title':'hunter2-hunter2-hunter2'}",
        true);
    interview_t interview = {0};
    cr_assert_null(interview_add(&interview, arena, arena, "1", form));
    request_opened_event_t question = interview_question(
        &interview, arena, &(server_t){.name = "s", .env = LIST_ONE(&variable)}, NULL);
    ASSERT_TEXT(question.summary, "The MCP server \"s\" asks: Well? [[redacted]]");
    ASSERT_HAS(interview_take(&interview, arena, arena, question.preset), "hunter2");
}
