# shellcheck shell=bash
# Shipped metrics, where an instruction takes two cycles.
# machine: shift=1

test_ipc_is_a_half_and_cpi_two_on_each_engine() {
        start_daemon
        start_app threads=2 [ name=loop-% say=ready wait=go loop=20000000 say=looped wait=end ]
        await ready 2
        perfctl add w -c "$APP" -t 'loop-*' -e task-clock -m ipc -m cpi
        open_gate go
        await looped 2
        sheet w pool
        assert_near "$(cell pool ipc)" 0.5 0.005
        assert_near "$(cell pool cpi)" 2 0.02
}
