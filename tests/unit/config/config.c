#include "tests/support/unit.h"

#include <ftw.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "config/reader.h"
#include "daemon/config/config.h"

#define MAIN "threadperf.conf"

static struct config config;
static struct error error;

static int enter_new_folder(void **state)
{
        char *folder = NULL;

        if (asprintf(&folder, "%s/threadperf-config-XXXXXX", getenv("TMPDIR") ?: "/tmp") < 0)
                return -1;
        *state = folder;
        return mkdtemp(folder) && chdir(folder) == 0 ? mkdir("conf.d", 0700) : -1;
}

static int remove_entry(const char *path, _unused_ const struct stat *status, _unused_ int type,
                        _unused_ struct FTW *walk)
{
        return remove(path);
}

static int remove_folder(void **state)
{
        _cleanup_free_ char *folder = *state;

        config_done(&config);
        return chdir("/") == 0 ? nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS) : -1;
}

static void write_bytes(const char *path, const char *bytes, size_t size)
{
        FILE *file = fopen(path, "we");

        assert_non_null(file);
        assert_int_equal(fwrite(bytes, 1, size, file), size);
        assert_int_equal(fclose(file), 0);
}

static void write_text(const char *path, const char *text)
{
        write_bytes(path, text, strlen(text));
}

static void load(const char *text)
{
        write_text(MAIN, text);
        config_done(&config);
        if (config_load(MAIN, true, &config, &error) < 0)
                fail_msg("%s", error.message);
}

static void assert_fault(const char *path, const char *cause, const char *remedy)
{
        struct config untouched = { .buffer_size = 7 };

        if (config_load(path, true, &untouched, &error) >= 0)
                fail_msg("no fault, where '%s' was expected", cause);
        assert_contains(error.message, cause);
        assert_contains(error.remedy, remedy);
        assert_int_equal(untouched.buffer_size, 7);
}

static void assert_refused(const char *text, const char *cause, const char *remedy)
{
        write_text(MAIN, text);
        assert_fault(MAIN, cause, remedy);
}

static void assert_list(const struct strings *list, const char *only)
{
        assert_int_equal(list->count, 1);
        assert_string_equal(list->items[0], only);
}

static void assert_is_shop(const char *text)
{
        load(text);
        assert_int_equal(config.n_watches, 1);
        assert_string_equal(config.watches[0].name, "shop");
        assert_list(&config.watches[0].selector.threads, "cart-*");
        assert_list(&config.watches[0].events, "cpu-clock,minor-faults");
        assert_int_equal(config.notes.count, 0);
}

static void files_as_people_save_them(_unused_ void **state)
{
        static const char *const forms[] = {
                "[watch shop]\nthread = cart-*\nevents = cpu-clock,minor-faults\n",
                "\xef\xbb\xbf[watch shop]\r\nthread = cart-*\r\nevents = cpu-clock,minor-faults\r\n",
                "[watch shop]\rthread = cart-*\revents = cpu-clock,minor-faults\r",
                "[ Watch  shop ]\nThread=cart-*  \nEVENTS = cpu-clock , minor-faults,",
                "# Carts\n[watch shop] # ours\nthread = cart-* ; a\nevents = cpu-clock,minor-faults # b\n",
                "[watch shop]\nthread = cart-*\nevents = cpu-clock,\n         minor-faults\n",
                "[watch shop]\nevents =\n\tcpu-clock ; time\n#\tcs\n\n\tminor-faults\nthread = cart-*\n",
                "[watch shop]\nthread = cart-*\nevents = cpu-clock, \\\nminor-faults\n",
                "[watch shop]\n    thread = cart-*\n    events = cpu-clock,minor-faults\n",
                "  [watch shop]\nevents = cpu-clock,minor-faults\n\tthread = cart-*\n",
                "[watch \"shop\"]\nthread = \"cart-*\" # pool\nevents = 'cpu-clock,minor-faults'\n",
                "[watch\u00a0shop]\n\u00a0thread\u00a0=\u00a0'cart-*'\nevents = cpu-clock,\u00a0minor-faults",
                "[watch\tshop]\nthread: cart-*\nevents\t:\tcpu-clock,minor-faults\nenabled = Yes\n",
        };

        for (size_t i = 0; i < ELEMENTSOF(forms); i++)
                assert_is_shop(forms[i]);
}

static void lines_of_any_length_up_to_the_limit(_unused_ void **state)
{
        const int bare = (int) strlen("events = cpu-clock,minor-faults");

        for (int length = 190; length <= CONFIG_LINE_MAX + 1; length++) {
                _cleanup_(buffer_done) struct buffer text = { 0 };
                if (length == 210)
                        length = CONFIG_LINE_MAX;

                buffer_printf(&text, "[watch shop]\nevents = cpu-clock,%*sminor-faults\r\nthread = cart-*\n",
                              length - bare, "");
                if (length <= CONFIG_LINE_MAX)
                        assert_is_shop(text.data);
                else
                        assert_refused(text.data, MAIN ":2: the line is longer than the limit of 8192",
                                       "indented");
        }
}

static void names_keep_their_marks(_unused_ void **state)
{
        static const char *const rows[][2] = {
                { "GC Thread#*", "GC Thread#*" },     { "Timer #* # ours", "Timer #*" },
                { "\"Timer #1\"", "Timer #1" },       { "' a,\"b ; c'", " a,\"b ; c" },
                { "kworker/0:1=x", "kworker/0:1=x" }, { "[kernel]", "[kernel]" },
        };

        for (size_t i = 0; i < ELEMENTSOF(rows); i++) {
                _cleanup_(buffer_done) struct buffer text = { 0 };
                buffer_printf(&text, "[watch a]\nthread = %s\n", rows[i][0]);
                load(text.data);
                assert_list(&config.watches[0].selector.threads, rows[i][1]);
        }
}

static void every_kind_of_section(_unused_ void **state)
{
        load("[daemon]\nengine = BPF\nbuffer = 16M\n"
             "[watch a-name-that-is-longer-than-the-forty-nine-bytes-of-inih]\n"
             "[watch full]\nprocess = java\nuser = root\nunit = app\ncgroup = /a\n"
             "thread = http-nio-8080-exec-*\nevents = cs,\n  user=faults:u\nmetric = mine\n"
             "[pool the collector]\nthread = G1 *\nthread = GC *\n"
             "[metric mine]\nformula = page-faults\n  / task-clock\n");

        assert_int_equal(config.engine, ENGINE_BPF);
        assert_int_equal(config.buffer_size, 16 << 20);
        assert_int_equal(config.n_watches, 2);
        assert_string_equal(config.watches[0].name,
                            "a-name-that-is-longer-than-the-forty-nine-bytes-of-inih");
        assert_true(selector_spec_is_empty(&config.watches[0].selector));

        const struct watch_spec *full = &config.watches[1];
        assert_list(&full->selector.processes, "java");
        assert_list(&full->selector.users, "0");
        assert_list(&full->selector.units, "app");
        assert_list(&full->selector.cgroups, "/a");
        assert_list(&full->events, "cs,user=faults:u");
        assert_list(&full->metrics, "mine");
        assert_list(&config.metrics, "mine=page-faults / task-clock");
        assert_int_equal(config.notes.count, 1);
        assert_contains(config.notes.items[0], MAIN ":10: the kernel keeps 15 bytes");

        char pool[POOL_NAME_SIZE];
        pool_name(config.pools, &(struct identity){ .name = "GC Thread#1", .cgroup = "/" }, pool);
        assert_string_equal(pool, "the collector");
}

static void an_event_that_is_unavailable_is_no_fault(_unused_ void **state)
{
        load("[watch a]\nevents = cycles, cs:u, elsewhere_pmu/event=1/, off-cpu, cs@cpu=each\n");
        assert_int_equal(config.n_watches, 1);
}

static void later_sections_replace_earlier_ones(_unused_ void **state)
{
        write_text("conf.d/10-a.conf",
                   "[watch a]\nthread = ten\n[watch b]\nenabled = no\nuser = no-such-user\n");
        write_text("conf.d/9-a.conf", "[watch a]\nthread = nine\n");
        write_text("conf.d/z.conf.dpkg-old", "rubbish");
        assert_int_equal(symlink("nowhere", "conf.d/.#z.conf"), 0);
        load("[watch a]\nprocess = main\n[watch b]\n[watch c]\n[watch c]\n");

        assert_int_equal(config.n_watches, 2);
        assert_list(&config.watches[0].selector.threads, "nine");
        assert_int_equal(config.watches[0].selector.processes.count, 0);
        assert_string_equal(config.watches[1].name, "c");
        assert_list(&config.notes, MAIN ":4: this section is replaced by a later one of the same name");

        config_done(&config);
        assert_int_equal(config_load("./missing.conf", false, &config, &error), 0);
        assert_int_equal(config.n_watches, 1);

        write_text("conf.d/bad.conf", "\nthread = x\n");
        assert_fault(MAIN, "conf.d/bad.conf:2: 'thread' stands before any section", "heading");
}

static void faults_name_line_cause_and_remedy(_unused_ void **state)
{
        static const char *const rows[][3] = {
                { "[wacth a]\n", ":1: unknown kind of section 'wacth'", "'watch'" },
                { "[web]\n", ":1: unknown kind of section 'web'", "[KIND NAME]" },
                { "[watch]\n", ":1: [watch] needs a name", "[watch NAME]" },
                { "[daemon a]\n", ":1: [daemon] takes no name", "[daemon]" },
                { "[watch a\n", ":1: '[watch a' is not a section heading", "" },
                { "[watch a] thread = b\n", "is not a section heading", "line of its own" },
                { "\n[watch 7]\n", ":2: '7' cannot be the name of a watch", "letter" },
                { "[watch a]\nthreads = b\n", ":2: unknown key 'threads'", "'thread'" },
                { "[watch a]\npid = 1\n", ":2: unknown key 'pid'", "thread, process" },
                { "[watch a]\nthread = b\n   proces = c\n", ":3: unknown key 'proces'", "'process'" },
                { "[watch a]\nthread = b\n   c", ":3: 'c' is not of the form KEY = VALUE", "repeat the key" },
                { "[watch a]\nevents = cs,\nfaults\n", ":3: 'faults' is not of the form", "indent" },
                { "[watch a]\nthread = # none\n\n[watch b]\n", ":2: 'thread' has no value", "" },
                { "[watch a]\nthread = b, c\n", ":2: 'b, c' could be one name or several", "repeat" },
                { "[watch a]\nthread = Timer #1\n", ":2: '#1' could be part of the name", "quotes" },
                { "[watch a]\nthread = \"b\n", ":2: the quote in \"b is not closed", "" },
                { "[watch a]\nthread = \"b\" \"c\"\n", "follows the closing quote", "" },
                { "[watch a]\nthread = \xe2\x80\x9cx\xe2\x80\x9d\n", ":2: typographic quote", "retype" },
                { "[watch a]\nthread = w\xf6rker\n", ":2: the text is not UTF-8", "UTF-8" },
                { "[watch a]\nthread = b\nuser = no-such-user\n", ":3: there is no user", "getent" },
                { "[watch a]\nenabled = maybe\n", ":2: 'maybe' is neither yes nor no", "" },
                { "[daemon]\nengine = ebpf\n", ":2: unknown engine 'ebpf'", "bpf" },
                { "[daemon]\nengine = fd\nengine = bpf\n", ":3: 'engine' is already set on line 2", "" },
                { "[daemon]\nbuffer = 1023K\n", ":2: a buffer of 1023K is out of range", "1M to 1G" },
                { "[daemon]\nbuffer = 1025M\n", "out of range", "1M to 1G" },
                { "[pool a]\nprocess = b\n", ":1: [pool a] lacks the key 'thread'", "" },
                { "[pool (other)]\nthread = b\n", ":1: a pool cannot be called '(other)'", "" },
                { "[watch a]\nevents = cs\nevents = page-fualts\nthread = b\n", ":3: unknown event",
                  "page-faults" },
                { "[watch a]\nevents = cs\n\nevents = cs\n", ":4: two columns have the tag 'cs'", "" },
                { "[watch a]\nevents = cs@cpu=8191\n", ":2: ", "" },
                { "[watch a]\nmetric = x=b / 2\nmetric = ipx\nevents = b=cs\n", ":3: unknown metric 'ipx'",
                  "ipc" },
                { "[metric m]\nformula = cylces / 2\n[watch a]\nmetric = m\n", ":4: unknown event",
                  "cycles" },
                { "[metric a]\nenabled = yes\nformula = (cs\n", ":3: ", "" },
                { "[metric 1=a]\nformula = cs\n", ":1: ", "" },
                { "[metric a]\n", ":1: [metric a] lacks the key 'formula'", "" },
        };

        for (size_t i = 0; i < ELEMENTSOF(rows); i++)
                assert_refused(rows[i][0], rows[i][1], rows[i][2]);
}

static void files_that_are_no_config(_unused_ void **state)
{
        static const char utf16[] = "\xff\xfe[\0w\0", nul[] = "[watch a]\nthread = b\0c\n";

        assert_fault("missing.conf", "cannot read missing.conf: No such file", "");
        assert_fault("conf.d", "cannot read conf.d: Is a directory", "name a file");
        write_bytes(MAIN, utf16, sizeof(utf16) - 1);
        assert_fault(MAIN, "UTF-16", "UTF-8");
        write_bytes(MAIN, nul, sizeof(nul) - 1);
        assert_fault(MAIN, ":2: the file holds a NUL byte", "");
}

static void an_unreadable_file_is_never_taken_for_empty(_unused_ void **state)
{
        uid_t self = geteuid();

        write_text(MAIN, "");
        assert_int_equal(chmod(MAIN, 0), 0);
        if (self == 0 && seteuid(65534) < 0) {
                print_message("root cannot become another user here\n");
                skip();
        }
        int r = config_load(MAIN, false, &config, &error);
        assert_int_equal(seteuid(self), 0);
        assert_int_equal(r, -EACCES);
        assert_contains(error.remedy, "make it readable");
}

static void limits(_unused_ void **state)
{
        _cleanup_(buffer_done) struct buffer text = { 0 };

        for (int i = 0; i < CONFIG_WATCHES_MAX; i++)
                buffer_printf(&text, "[watch w%d]\n", i);
        buffer_puts(&text, "[watch off]\nenabled = no\n");
        load(text.data);
        assert_int_equal(config.n_watches, CONFIG_WATCHES_MAX);
        buffer_puts(&text, "[watch last]\n");
        assert_refused(text.data, ":131: there are more [watch] sections than the limit of 128",
                       "enabled = no");

        buffer_clear(&text);
        while (text.length <= CONFIG_FILE_MAX + 1)
                buffer_puts(&text, "# a comment\n");
        assert_refused(text.data, "larger than the limit of 4 MiB", "");
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_new_folder, remove_folder)

int main(void)
{
        const struct CMUnitTest tests[] = {
                IN_FOLDER(files_as_people_save_them),
                IN_FOLDER(lines_of_any_length_up_to_the_limit),
                IN_FOLDER(names_keep_their_marks),
                IN_FOLDER(every_kind_of_section),
                IN_FOLDER(an_event_that_is_unavailable_is_no_fault),
                IN_FOLDER(later_sections_replace_earlier_ones),
                IN_FOLDER(faults_name_line_cause_and_remedy),
                IN_FOLDER(files_that_are_no_config),
                IN_FOLDER(an_unreadable_file_is_never_taken_for_empty),
                IN_FOLDER(limits),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
