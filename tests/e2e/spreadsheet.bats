#!/usr/bin/env bats
# Exports as LibreOffice reads them. Run by `make check-spreadsheet`.
source "$BATS_TEST_DIRNAME/harness.bash"
# shellcheck source=history.bash
source "$E2E/history.bash"

NAMES=('=1+1' '007x' '1.5e' 'a,"b' 'a;b' '@SUM(A1)' 'TRUE' '12pc' 'größe' '1E3x')

before_test() {
        need_program soffice xmllint
        local steps=() name
        for name in "${NAMES[@]}"; do steps+=(threads=1 '[' "name=$name" say=ready wait=go fault=100 say=worked wait=end ']'); done
        # Pool names that end in a digit come only from the config.
        printf '[pool %s]\nthread = %s\n' 007 007x '"1,5"' 1.5e 1E3 1E3x 12% 12pc =1+1 =1+1 >"$CONFIG"
        start_daemon
        start_app "${steps[@]}"
        await_asleep ready ${#NAMES[@]}
        perfctl add web -c "$APP" -e page-faults -m 'eighth=(page-faults + 0.5) / 4'
        open_gate go
        await_asleep worked ${#NAMES[@]}
        next_second
        perfctl end web
}

# convert FILE LOCALE LANGUAGE-ID SEPARATOR-CODE: to FILE.fods, with the detection of dates and formulas on.
convert() {
        mkdir -p profile/user
        cat >profile/user/registrymodifications.xcu <<END
<oor:items xmlns:oor="http://openoffice.org/2001/registry"><item oor:path="/org.openoffice.Setup/L10N">
<prop oor:name="ooSetupSystemLocale" oor:op="fuse"><value>$2</value></prop></item></oor:items>
END
        HOME=$WORK soffice "-env:UserInstallation=file://$WORK/profile" --headless \
                "--infilter=CSV:$4,34,76,1,,$3,false,true,false,false,false,0,true" --convert-to fods "$1.csv" >/dev/null 3>&-
        [[ -s $1.fods ]]
}

ROWS="//*[local-name()='table-row']"
CELLS="*[local-name()='table-cell']"
TYPE="@*[name()='office:value-type']"
VALUE="@*[name()='office:value']"

xpath() {
        xmllint --xpath "$2" "$1.fods"
}

# assert_long_sheet FILE: against what the daemon gives as JSON.
assert_long_sheet() {
        local count name
        perfctl export web -f json -o truth
        count=$(rows truth)
        assert_equal "$(xpath "$1" "string(($ROWS)[1]/${CELLS}[1]/*)")" time_utc
        assert_equal "$(xpath "$1" "count($ROWS/${CELLS}[1][$TYPE='date'])")" "$count"
        assert_equal "$(xpath "$1" "string(($ROWS)[2]/${CELLS}[1]/@*[local-name()='date-value'])")" "$(cells truth time_utc | head -n 1)"
        assert_equal "$(xpath "$1" "count(//@*[local-name()='formula'])")" 0
        # The last cell is the status, after the time and the formula.
        assert_near "$(xpath "$1" "sum($ROWS/${CELLS}[$TYPE][last() - 2]/$VALUE)")" "$(jq '[.rows[].eighth] | add' truth)" 0.01
        assert_equal "$(xpath "$1" "count($ROWS/${CELLS}[$TYPE][last() - 1][$TYPE='float'])")" "$count"
        for name in '=1+1' 007 1,5 1E3 'a,"b' 'a;b' '@SUM(A1)' TRUE 12% größe; do
                assert_equal "$(xpath "$1" "count(//${CELLS}[$TYPE='string'][translate(*, \"'\", '') = '$name'])")" \
                        "$(rows truth "pool=$name")"
                (($(rows truth "pool=$name") > 0)) || fail "no pool $name in:" "$(cells truth pool)"
        done
}

@test "English settings: numbers are numbers, times are dates, and odd names are text" {
        perfctl export web -o long.csv
        convert long en-US 1033 44
        assert_long_sheet long
}

@test "German settings, with --decimal-comma and --bom" {
        perfctl export web --decimal-comma --bom -o long.csv
        convert long de-DE 1031 59
        assert_long_sheet long
}

@test "German settings never read a plain CSV's fraction as thousands" {
        perfctl export web -o long.csv
        convert long de-DE 1031 44
        assert_equal "$(xpath long "count($ROWS/${CELLS}[$TYPE][last() - 2][$VALUE > 100])")" 0
}

@test "--wide: odd names are text in the head, too" {
        perfctl export web --wide page-faults -o wide.csv
        convert wide en-US 1033 44
        assert_equal "$(xpath wide "count(($ROWS)[1]/${CELLS}[$TYPE='string'])")" $((${#NAMES[@]} + 5))
        assert_equal "$(xpath wide "count(//@*[local-name()='formula'])")" 0
}
