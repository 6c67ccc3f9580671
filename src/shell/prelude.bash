# shellcheck shell=bash
# Runs before each block. Descriptor 211 is a file that aish reads afterwards; 212 is a socket to aish.

__aish_variables() {
    if ((BASH_VERSINFO[0] > 3)); then
        builtin declare -p
    else
        # shellcheck disable=SC2046 # One word for each name.
        builtin declare -p $(builtin compgen -v)
    fi
    builtin printf '\0'
}

# Called when the script ends and again on exit, since a script may exit early or set its own trap.
__aish_save() {
    builtin set +euvx
    [[ ${__aish_saved-} ]] && return
    __aish_saved=1
    builtin unset -f aish_stop __aish_save
    __aish_variables
    builtin unset -f __aish_variables
    builtin declare -f
    builtin shopt -p extglob
    builtin printf '\0%s\0' "$PWD"
} >&211

aish_stop() {
    local stopped
    builtin echo "${1-}" >&212 && builtin read -r stopped <&212
    [[ $stopped == yes ]] || { builtin echo "aish_stop: no job ${1-} is running" >&2 && return 1; }
}

__aish_variables >&211
trap '{ __aish_save || :; } 2>/dev/null' EXIT
