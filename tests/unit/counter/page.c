/* Scripted pages and registers. The guest reads real ones. */
#include "tests/support/unit.h"

#include "counter/page.h"

static struct perf_event_mmap_page page;
static uint64_t counter_register;
static bool interrupt;
static struct reading reading;

static bool read_counter(uint32_t number, uint64_t *ret)
{
        *ret = counter_register;
        if (interrupt) {
                interrupt = false;
                page.lock += 2;
                page.offset += 500;
                counter_register -= 400;
        }
        return number == 2;
}

static uint64_t read_timer(void)
{
        return 3000;
}

static enum page_state read_page(void)
{
        return page_read_with(&page, &(struct page_registers){ read_counter, read_timer }, &reading);
}

/* A 48-bit counter that was loaded with -1000 and has counted 30 since. */
static int reset(_unused_ void **state)
{
        page = (struct perf_event_mmap_page){
                .index = 3, .offset = 6000, .pmc_width = 48, .time_enabled = 70, .time_running = 70
        };
        page.cap_user_rdpmc = 1;
        counter_register = (UINT64_C(1) << 48) - 970;
        return 0;
}

static void the_register_is_signed_at_its_width(_unused_ void **state)
{
        assert_int_equal(read_page(), PAGE_LIVE);
        assert_int_equal(reading.value, 5030);
}

static void a_rewritten_page_is_read_again(_unused_ void **state)
{
        interrupt = true;
        assert_int_equal(read_page(), PAGE_LIVE);
        assert_int_equal(reading.value, 5130);
}

static void the_kernel_is_asked_where_the_page_cannot_tell(void **state)
{
        page.index = 0;
        assert_int_equal(read_page(), PAGE_UNUSABLE);
        reset(state);
        page.index = 40;
        assert_int_equal(read_page(), PAGE_UNUSABLE);
        reset(state);
        page.cap_user_rdpmc = 0;
        assert_int_equal(read_page(), PAGE_UNUSABLE);
        reset(state);
        page.time_running = 60; /* multiplexed, and no clock */
        assert_int_equal(read_page(), PAGE_UNUSABLE);
}

static void times_follow_the_clock(_unused_ void **state)
{
        page.cap_user_time = 1;
        page.time_mult = 8;
        page.time_shift = 4;
        page.time_offset = (uint64_t) -1400;
        page.time_running = 60;
        assert_int_equal(read_page(), PAGE_LIVE);
        assert_true(reading.enabled == 170 && reading.running == 160);

        page.index = 0;
        assert_int_equal(read_page(), PAGE_PARKED);
        assert_true(reading.value == 6000 && reading.enabled == 170 && reading.running == 60);
}

int main(void)
{
        const struct CMUnitTest tests[] = {
                cmocka_unit_test_setup(the_register_is_signed_at_its_width, reset),
                cmocka_unit_test_setup(a_rewritten_page_is_read_again, reset),
                cmocka_unit_test_setup(the_kernel_is_asked_where_the_page_cannot_tell, reset),
                cmocka_unit_test_setup(times_follow_the_clock, reset),
        };
        return cmocka_run_group_tests(tests, NULL, NULL);
}
