# Outlives kongming just long enough to end what it started. $1 names the variable that marks
# our descendants; its value is the number of their command. Each line on stdin is the number of a
# command to end, and the end of stdin means that kongming is gone, however it went. Stdout is a file
# whose first line lists the process groups to kill then.
mark=$1
exec 3<&1 >/dev/null

marked() {
    if [ -d /proc/self ]; then
        grep "-lsaF$split_at_nul" "$1" /proc/[0-9]*/environ | cut -d/ -f3
    else
        ps -AEww -o pid= -o command= | awk -v name="$mark" -v value="${1#*=}" 'index($0, name "=" value) { print $1 }'
    fi
}

sweep() {
    # Some builds of BusyBox see only the first variable without -z, and the others lack that option.
    split_at_nul=$(echo z | grep -qz z && echo z)
    # Again, for whatever was forked during the pass before.
    for _ in 1 2 3; do
        pids=$(marked "$1")
        [ -n "$pids" ] || return 0
        # shellcheck disable=SC2086
        kill -s KILL $pids
    done
}

while read -r command; do
    sweep "$mark=$command."
done

read -r groups <&3
for group in $groups; do
    kill -KILL "-$group"
done
sweep "$mark="
