#!/bin/sh
# Runs as a service in the guest of tests/e2e/service/test_hook_guest.py. Each `tell` sends one result home.
exec 3>/dev/ttyS1
PATH=/usr/bin:/bin:/usr/sbin:/sbin
alice=1001
bob=1002

tell() {
	name=$1
	shift
	echo "$name $("$@" 2>&1 | base64 -w0)" >&3
}

as() {
	uid=$1
	shift
	setpriv --reuid="$uid" --regid="$uid" --clear-groups "$@"
}

count() {
	journalctl -q -o cat --output-fields="$2" "MESSAGE_ID=$1" | wc -l
}

crashes() {
	count fc2e22bc6ee647b6b90729ab34a250b1 COREDUMP_PID
}

reports() {
	count 9d5b1f0c7a3e4c68b2e64f81c0a7d35e COREWALK_ID
}

# usage: await COUNTER N. It gives up before the hook's timer would come to the rescue.
await() {
	deadline=$(($(date +%s) + 280))
	while [ "$($1)" -lt "$2" ] && [ "$(date +%s)" -lt "$deadline" ]; do
		sleep 1
	done
}

# usage: crash LABEL COMMAND...
crash() {
	label=$1
	shift
	expected=$(($(reports) + 1))
	"$@"
	await reports "$expected"
	tell "$label" corewalk show --store /var/lib/corewalk --json
}

# shellcheck disable=SC3045 # dash has it
limit_cores() {
	ulimit -S -c "$1"
}

without_the_hook() {
	as $alice crasher abort
	await crashes 1
	tell unhooked as $alice corewalk show --json
	tell no-store ls /var/lib/corewalk
}

with_the_hook() {
	tell enable systemctl enable --now corewalk-hook.path
	await reports 1
	tell caught-up corewalk list --json
	crash bob as $bob crasher divide
	crash root /root/crasher null
	crash set-uid as $alice crasher-set-uid divide
	# Debian passes a large number where systemd's own pattern has the limit.
	pattern=$(cat /proc/sys/kernel/core_pattern)
	echo "${pattern%% *} %P %u %g %s %t %c %h %d" >/proc/sys/kernel/core_pattern
	limit_cores 0
	crash zero-limit as $bob crasher null
	limit_cores unlimited

	mkdir /etc/systemd/coredump.conf.d
	printf '[Coredump]\nStorage=journal\n' >/etc/systemd/coredump.conf.d/journal.conf
	crash in-journal as $bob crasher abort
	crash set-uid-in-journal as $alice crasher-set-uid divide
	rm -r /etc/systemd/coredump.conf.d

	tell bundling as $bob corewalk bundle crasher -o /tmp/crash.tar.xz
	tell bundle as $bob corewalk --json /tmp/crash.tar.xz

	for uid in $alice $bob; do
		tell "list-$uid" as "$uid" corewalk list --json
	done
	tell log journalctl -o json MESSAGE_ID=9d5b1f0c7a3e4c68b2e64f81c0a7d35e
	tell log-for-alice as $alice journalctl -q MESSAGE_ID=9d5b1f0c7a3e4c68b2e64f81c0a7d35e
}

forge() {
	core=$(echo /var/lib/systemd/coredump/core.crasher.$bob.*)
	pid=${core%.*.zst}
	printf '%s\n' MESSAGE_ID=fc2e22bc6ee647b6b90729ab34a250b1 MESSAGE=forged \
		"COREDUMP_UID=$alice" "COREDUMP_PID=${pid##*.}" COREDUMP_SIGNAL=8 \
		"COREDUMP_FILENAME=$core" | as $alice logger --journald
	await crashes $(($(reports) + 1))
	tell after-forgery corewalk hook
}

# The kernel drops the crashes beyond core_pipe_limit, so they come ten at a time.
burst() {
	for _ in 1 2 3 4 5 6 7 8 9 10; do
		for _ in 1 2 3 4 5 6 7 8 9 10; do
			as "$1" crasher null &
		done
		wait
	done 2>/dev/null
}

burst_with_systemd() {
	expected=$(($(reports) + 100))
	burst $alice
	await reports $expected
	tell burst-logged crashes
	tell burst as $alice corewalk list --json
	tell failed-units systemctl --failed --no-legend
	tell complaints journalctl -q -o cat -p warning..warning -u 'corewalk*'
}

with_a_pipe() {
	systemctl stop corewalk-hook.path corewalk-hook.service
	echo '|/usr/bin/corewalk hook --store /pipe --pipe %P %u %g %s %t %c %d %F' \
		>/proc/sys/kernel/core_pattern
	piped pipe as $alice crasher abort
	piped pipe-set-uid as $alice crasher-set-uid divide
	piped pipe-container unshare --mount --pid --fork sh -c \
		'mount -t tmpfs none /mnt && mv /root/crasher /mnt/boxed && /mnt/boxed null; true'
	tell pipe-alice as $alice corewalk list --store /pipe --json
	expected=$(($(pipe_reports) + 100))
	burst $bob
	await pipe_reports $expected
	tell pipe-burst as $bob corewalk list --store /pipe --json
}

pipe_reports() {
	journalctl -q -o cat -t corewalk _TRANSPORT=syslog | wc -l
}

piped() {
	label=$1
	shift
	expected=$(($(pipe_reports) + 1))
	"$@"
	await pipe_reports "$expected"
	tell "$label" corewalk show --store /pipe --json
}

limit_cores unlimited
without_the_hook
with_the_hook
forge
burst_with_systemd
with_a_pipe
journalctl -q -n 200 -u 'corewalk*' -p warning..warning >/dev/console
systemctl poweroff --force --force
