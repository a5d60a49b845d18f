#include "tests/support/unit.h"

#include "base/cleanup.h"
#include "wire/request.h"

static struct request request;
static struct error error;

#define PARSE(...) request_from_arguments((char *[]){ __VA_ARGS__, NULL }, &request, &error)

static int parse_line(const char *text)
{
        static char line[REQUEST_SIZE_MAX + 1];
        size_t length = strcspn(text, "\n");
        return request_from_line(memcpy(line, text, length), length, &request, &error);
}

static void assert_refused(int result, const char *cause, const char *remedy)
{
        assert_int_equal(result, -EINVAL);
        assert_contains(error.message, cause);
        assert_contains(error.remedy, remedy);
}

static void every_spelling_of_an_option(_unused_ void **state)
{
        _cleanup_(strings_done) struct strings threads = { 0 };

        assert_int_equal(
                PARSE("--socket", "s", "add", "-t", "a", "-tb", "web", "--thread", "-c", "--thread=d=e"), 0);
        assert_int_equal(verb_id(request.verb), VERB_ADD);
        assert_string_equal(request.operands.items[0], "web");
        assert_string_equal(request.values[OPTION_SOCKET], "s");

        assert_int_equal(request_collect(&request, OPTION_THREAD, &threads), 0);
        assert_true(strings_equal(&threads, &(struct strings){ (char *[]){ "a", "b", "-c", "d=e" }, 4, 4 }));
}

static void a_name_means_what_the_verb_makes_of_it(_unused_ void **state)
{
        assert_int_equal(PARSE("get", "web", "-1", "--process", "java"), 0);
        assert_string_equal(request.operands.items[1], "-1");
        assert_string_equal(request.values[OPTION_ROW_PROCESS], "java");
        assert_null(request.values[OPTION_PROCESS]);
}

static void a_command_is_left_alone(_unused_ void **state)
{
        assert_int_equal(PARSE("stat", "--", "ls", "--help"), 0);
        assert_string_equal(request.command[1], "--help");
        assert_null(request.values[OPTION_HELP]);
}

static void wrong_usage(_unused_ void **state)
{
        assert_refused(PARSE("shwo"), "unknown verb 'shwo'", "'show'");
        assert_refused(PARSE("show", "w", "--fromat=csv"), "'--fromat' for show", "'--format'");
        assert_refused(PARSE("show", "w", "-t", "x"), "'-t' for show", "perfctl show --help");
        assert_refused(PARSE("-f", "csv", "list"), "before the verb", "--help");
        assert_refused(PARSE("show", "w", "--by"), "needs a value", "--help");
        assert_refused(PARSE("add", "w", "-t", ""), "needs a value", "--help");
        assert_refused(PARSE("stat", "-t", "--", "ls"), "needs a value", "--help");
        assert_refused(PARSE("show", "w", "--bom=1"), "takes no value", "--help");
        assert_refused(PARSE("get", "w", "0", "--tid=1", "--tid=2"), "only once", "--help");
        assert_refused(PARSE("get", "w"), "needs WATCH EVENT", "--help");
        assert_refused(PARSE("stat", "sleep", "1"), "'sleep'", "put -- before");
        assert_refused(PARSE("stat", "--"), "a command must follow", "");
        assert_refused(PARSE("stat", "--for", "1", "--", "ls"), "not both", "--help");
        assert_refused(PARSE("--socket", "s"), "verb is missing", "--help");
}

static void each_side_refuses_the_others_options(_unused_ void **state)
{
        assert_refused(PARSE("stat", "--command-pid", "1"), "unknown option", "");
        assert_refused(parse_line("v1 show w -o file"), "unknown option", "");
        assert_refused(parse_line("v1 --help"), "unknown option", "");
        assert_refused(parse_line("v1 stat -- ls"), "runs no command", "--command-pid");
        assert_refused(parse_line("v2 list"), "protocol version", "threadperf-protocol(7)");
        assert_refused(parse_line("v1"), "verb is missing", "");

        assert_int_equal(parse_line("  "), 0);
        assert_null(request.verb);
}

static void the_daemon_reads_what_perfctl_read(_unused_ void **state)
{
        _cleanup_(buffer_done) struct buffer line = { 0 };

        assert_int_equal(
                PARSE("show", "--socket=s", "-o", "file", "--bom", "--sort=--", "-f", "a b", "--", "-w"), 0);
        assert_int_equal(request_to_line(&request, &line, &error), 0);
        assert_string_equal(line.data, "v1 show --bom --sort=-- --format 'a b' -- -w\n");

        assert_int_equal(parse_line(line.data), 0);
        assert_string_equal(request.values[OPTION_SORT], "--");
        assert_string_equal(request.values[OPTION_FORMAT], "a b");
        assert_string_equal(request.operands.items[0], "-w");
}

static void the_size_limit_is_exact(_unused_ void **state)
{
        static char name[REQUEST_SIZE_MAX];
        _cleanup_(buffer_done) struct buffer line = { 0 };
        size_t room = REQUEST_SIZE_MAX - strlen("v1 show -- ");

        memset(name, 'w', room);
        assert_int_equal(PARSE("show", name), 0);
        assert_int_equal(request_to_line(&request, &line, &error), 0);

        name[room] = 'w';
        assert_refused(request_to_line(&request, &line, &error), "64 KiB", "shorter");
}

static void numbers_and_times(_unused_ void **state)
{
        uint64_t value = 7;

        assert_int_equal(PARSE("stat", "--limit", "0", "--for", "1.5s", "-I", "1ms"), 0);
        assert_int_equal(request_number(&request, OPTION_PID, 0, 9, &value, &error), 0);
        assert_int_equal(value, 7);
        assert_refused(request_number(&request, OPTION_LIMIT, 1, 9, &value, &error),
                       "--limit: the least is 1", "");
        assert_int_equal(request_duration(&request, OPTION_FOR, 1, &value, &error), 0);
        assert_int_equal(value, 1500000000);
        assert_refused(request_duration(&request, OPTION_INTERVAL, 10, &value, &error), "shortest is 10ms",
                       "");
}

static void no_verb_has_two_options_of_one_name(_unused_ void **state)
{
        for (const struct verb *verb = verb_table; verb < verb_table + VERB_COUNT; verb++)
                for (enum option_id a = 0; a < OPTION_COUNT; a++)
                        for (enum option_id b = 0; b < a; b++) {
                                if (!verb_takes(verb, a) || !verb_takes(verb, b))
                                        continue;
                                assert_string_not_equal(option_table[a].name, option_table[b].name);
                                assert_true(!option_table[a].letter ||
                                            option_table[a].letter != option_table[b].letter);
                        }
}

static void every_example_parses(_unused_ void **state)
{
        for (const struct verb *verb = verb_table; verb < verb_table + VERB_COUNT; verb++) {
                _cleanup_(buffer_done) struct buffer line = { 0 };
                _cleanup_(words_done) struct words words = { 0 };

                buffer_printf(&line, "%s %s end", verb->name, verb->example);
                assert_int_equal(line_split(line.data, line.length, &words, &error), 0);
                words.items[words.count - 1] = NULL;
                assert_int_equal(request_from_arguments(words.items, &request, &error), 0);
        }
}

static int release(_unused_ void **state)
{
        request_done(&request);
        return 0;
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test(every_spelling_of_an_option),
                cmocka_unit_test(a_name_means_what_the_verb_makes_of_it),
                cmocka_unit_test(a_command_is_left_alone),
                cmocka_unit_test(wrong_usage),
                cmocka_unit_test(each_side_refuses_the_others_options),
                cmocka_unit_test(the_daemon_reads_what_perfctl_read),
                cmocka_unit_test(the_size_limit_is_exact),
                cmocka_unit_test(numbers_and_times),
                cmocka_unit_test(no_verb_has_two_options_of_one_name),
                cmocka_unit_test(every_example_parses),
        };
        return cmocka_run_group_tests(tests, NULL, release);
}
