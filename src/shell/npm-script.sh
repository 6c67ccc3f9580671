#!/bin/sh
# Runs npm's scripts in aish's sandbox for projects that use nyc, whose older versions must write to
# the home folder. It gets one of its own that links to everything in the user's.

home=${TMPDIR:?}/home
mkdir "$home" 2>/dev/null && find "$HOME/" -mindepth 1 -maxdepth 1 -exec sh -c 'ln -s "$@" "$0"' "$home" {} +
HOME=$home exec bash "$@"
