# Outlives kongming just long enough to end what it started. $1 names the variable that marks
# our descendants; its value is the number of their command. Requests arrive on stdin, and the
# end of stdin means that kongming is gone, however it went.
mark=$1
groups=' '

marked() {
    if [ -d /proc/self ]; then
        grep -lsaF "$1" /proc/[0-9]*/environ | cut -d/ -f3
    else
        ps -AEww -o pid= -o command= | awk -v name="$mark" -v value="${1#*=}" 'index($0, name "=" value) { print $1 }'
    fi
}

sweep() {
    # Again, for whatever was forked during the pass before.
    for _ in 1 2 3; do
        pids=$(marked "$1")
        [ -n "$pids" ] || return 0
        # shellcheck disable=SC2086
        kill -s KILL $pids
    done
}

while read -r request value; do
    case $request in
    watch) groups="$groups$value " ;;
    forget) groups="${groups%%" $value "*} ${groups#*" $value "}" ;;
    end) sweep "$mark=$value." ;;
    esac
done

for group in $groups; do
    kill -s KILL -- "-$group"
done
sweep "$mark="
