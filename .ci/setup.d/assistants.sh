#!/usr/bin/env bash
# The official MCP servers that the plugin tests talk to.
set -euo pipefail

tools=$AISH_TEST_TOOLS/mcp
version=2026.8.31
[ -e "$tools/ready-$version" ] && exit 0
mkdir -p "$tools"
npm install --silent --prefix "$tools" --ignore-scripts \
    "@modelcontextprotocol/server-everything@$version" "@modelcontextprotocol/server-filesystem@$version"
touch "$tools/ready-$version"
