# shellcheck shell=bash disable=SC2154 # aish sets file, port and pid.
exec 2>/dev/null
fail() { echo "a confined command could $1"; exit 1; }
true >>"$file" && fail "write to aish's own files"
true <"$file" && fail "read aish's own files"
true </dev/tty && fail "open the terminal"
kill -0 "$pid" && fail "signal other programs"
[[ $port ]] && true <>"/dev/tcp/127.0.0.1/$port" && fail "reach a local server"
exit 0
