# Assertions, and reading sheets. Part of harness.bash.

fail() {
        printf '%s\n' "$@" >&2
        return 1
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
        [[ $1 == "$2" ]] || fail "expected: $2" "     got: $1"
}

# assert_contains TEXT PART, assert_lacks TEXT PART
assert_contains() {
        [[ $1 == *"$2"* ]] || fail "'$2' is not in:" "$1"
}

assert_lacks() {
        [[ $1 != *"$2"* ]] || fail "'$2' should not be in:" "$1"
}

# assert_between ACTUAL LOW HIGH: inclusive. The bounds may be arithmetic, as "$cpu * 0.9".
# NA or an empty value fails.
assert_between() {
        [[ $1 =~ ^-?[0-9]+(\.[0-9]+)?$ ]] || fail "'$1' is not a number" || return
        [[ $2$3 != *[A-Za-z]* ]] || fail "'$2' and '$3' are not both numbers" || return
        awk "BEGIN { exit !($1 >= ($2) && $1 <= ($3)) }" || fail "$1 is not between $2 and $3"
}

# assert_near ACTUAL EXPECTED MARGIN: the margin is absolute, or a percentage as 0.5%.
assert_near() {
        local margin=$3
        if [[ $margin == *% ]]; then margin="($2) * ${margin%\%} / 100"; fi
        assert_between "$1" "($2) - ($margin)" "($2) + ($margin)"
}

# These read a CSV or JSON sheet from FILE (- is stdin), and keep the rows in which every KEY is VALUE.
#       cells FILE COLUMN [KEY=VALUE...]        a line for each row; JSON's null is NA
#       cell ...                                the same, but fails unless there is exactly one row
#       sum ...                                 their sum, 0 for no rows; fails on NA, but passes over it in
#                                               `polled` rows, and is NA if those are all
#       rows FILE [KEY=VALUE...]                how many there are
cells() {
        read_sheet cells "$@"
}

cell() {
        read_sheet cell "$@"
}

sum() {
        read_sheet sum "$@"
}

# For a row that polling may have met only after its work, which is then in (unattributed).
sum_or_0() {
        local total
        total=$(sum "$@") && echo "${total/NA/0}"
}

rows() {
        read_sheet rows "$1" '' "${@:2}"
}

read_sheet() {
        local text IFS=$'\x1f'
        text=$(cat -- "$2") || return
        if [[ $text == '{'* ]]; then
                text=$(jq -r '(.rows[0] // {} | keys_unsorted) as $keys | $keys, (.rows[] | [.[$keys[]] | . // "NA"]) | @csv' \
                        <<<"$text") || return
        fi
        MODE=$1 COLUMN=$3 FILTERS="${*:4}" LC_ALL=C awk -f "$E2E/sheet.awk" <<<"$text" || fail "${text:0:4000}"
}
