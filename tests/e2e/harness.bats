#!/usr/bin/env bats
# The other tests are only as good as these helpers' power to fail.
source "$BATS_TEST_DIRNAME/harness.bash"

@test "cells are read from quoted CSV" {
        printf 'name,n\r\n"a,""b",1\r\n"two\nlines",20\r\nc,NA\r\n' >sheet
        assert_equal "$(cell sheet n 'name=a,"b')" 1
        assert_equal "$(sum sheet n $'name=two\nlines')" 20
        assert_equal "$(rows sheet)" 3
        run -1 cell sheet n
        run -1 cell sheet n name=d
        run -1 cells sheet missing
        run -1 sum sheet n
        printf 'd\r\n' >>sheet
        run -1 rows sheet
}

@test "cells are read from JSON" {
        echo '{"rows":[{"name":"a","n":5000000000},{"name":"b","n":null}]}' >sheet
        assert_equal "$(cell sheet n name=a)" 5000000000
        assert_equal "$(cell - n name=b <sheet)" NA
}

@test "margins hold on both sides, and NA is within none" {
        assert_near 1005 1000 0.5%
        assert_near 998 "500 * 2" 2
        run -1 assert_near 1006 1000 0.5%
        run -1 assert_near 994 1000 0.5%
        run -1 assert_near NA 0 1
        run -1 assert_near '' 0 1
        run ! assert_near 0 '' 1
        run -1 assert_near 0 NA 1
}

@test "waiting gives up" {
        PATIENCE=0 run -1 wait_for false
}

@test "an ordinary user is not root, and has a folder" {
        prepare_user
        as_user touch "$USER_DIR/file"
        assert_between "$(stat -c %u "$USER_DIR/file")" 1 "2^32"
}
