# shellcheck shell=bash
# machine: with=packages
# The Debian packages, as dpkg installs and removes them under systemd. Each test builds on the last.

before_test() {
        unset THREADPERF_SOCKET
}

test_installing_leaves_an_enabled_service_that_answers() {
        dpkg -i /packages/*.deb
        assert_equal "$(service_property ActiveState)" active
        assert_equal "$(service_property UnitFileState)" enabled
        workload threads=1 [ name=installed fault=1000 ]
        assert_between "$(perfctl get all page-faults --pool installed)" 1000 1010
}

test_installing_leaves_the_prometheus_endpoint_off() {
        assert_equal "$(systemctl show -P ActiveState threadperf-serve)" inactive
        assert_equal "$(systemctl show -P UnitFileState threadperf-serve)" disabled
}

test_upgrading_restarts_it_and_keeps_the_config() {
        local pid
        pid=$(service_property MainPID)
        echo '[watch mine]' >>/etc/threadperf/threadperf.conf
        dpkg -i /packages/threadperf_*.deb
        assert_equal "$(service_property ActiveState)" active
        [[ $(service_property MainPID) != "$pid" ]]
        perfctl show mine
}

test_purging_leaves_no_service_socket_config_or_state() {
        local pid
        pid=$(service_property MainPID)
        dpkg --purge threadperf
        is_gone "$pid"
        assert_equal "$(find /etc /run /var/lib -name 'threadperf*' ! -path /run/threadperf)" ''
}
