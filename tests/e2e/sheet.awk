# Picks cells from RFC 4180 text, for assert.bash. Fails on a row of the wrong width.

function die(message) {
        print message > "/dev/stderr"
        failed = 1
        exit 1
}

function split_record(text, fields,    count, value) {
        text = text ","
        for (count = 0; text != ""; text = substr(text, RLENGTH + 1)) {
                if (!match(text, /^("([^"]|"")*"|[^",]*),/))
                        die("bad quoting in line " NR)
                value = substr(text, 1, RLENGTH - 1)
                if (value ~ /^"/) {
                        value = substr(value, 2, length(value) - 2)
                        gsub(/""/, "\"", value)
                }
                fields[++count] = value
        }
        return count
}

function field(name) {
        if (!(name in position))
                die("no column '" name "'")
        return row[position[name]]
}

BEGIN {
        mode = ENVIRON["MODE"]
        filter_count = split(ENVIRON["FILTERS"], filters, "\037")
}

{
        record = record $0
        if (gsub(/"/, "\"", record) % 2) {
                record = record "\n"
                next
        }
        sub(/\r$/, "", record)
        count = split_record(record, row)
        record = ""

        if (!width) {
                for (width = 0; width < count; position[row[width]] = width)
                        width++
                next
        }
        if (count != width)
                die("line " NR " has " count " fields, not " width)
        for (i = 1; i <= filter_count; i++) {
                at = index(filters[i], "=")
                if (field(substr(filters[i], 1, at - 1)) "" != substr(filters[i], at + 1))
                        next
        }

        matched++
        if (mode == "rows")
                next
        value = field(ENVIRON["COLUMN"])
        # Rows add up without a thread that polling met only after its work.
        if (mode == "sum" && value == "NA" && ("status" in position) && field("status") ~ /polled/) {
                unknown++
                next
        }
        if (mode == "cells")
                print value
        else if (mode == "sum" && value !~ /^-?[0-9.]+$/)
                die("cannot add '" value "'")
        total += value
}

END {
        if (failed)
                exit 1
        if (record != "")
                die("a quote is not closed")
        if (mode == "cell" && matched != 1)
                die(matched + 0 " rows match '" ENVIRON["FILTERS"] "', not one")
        if (mode == "cell")
                print value
        if (mode == "sum" && unknown > 0 && unknown == matched)
                print "NA"
        else if (mode == "sum")
                printf(total == int(total) ? "%.0f\n" : "%f\n", total)
        if (mode == "rows")
                print matched + 0
}
