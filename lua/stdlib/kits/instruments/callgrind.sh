#!/bin/sh
# Runs a command under callgrind. This file lies in the folder that the counts go to.
#
# Valgrind starts its launcher again at each exec, and this script takes the launcher's place. So each program gets a
# folder of its own. Otherwise a program would write over the counts of the one that had its process id before.
TARE_CALLGRIND=${0%/*}
read -r valgrind <"$TARE_CALLGRIND/valgrind"
number=1
while [ -e "$TARE_CALLGRIND/$$-$number" ]; do number=$((number + 1)); done
TARE_PROGRAM=$TARE_CALLGRIND/$$-$number
command -p mkdir "$TARE_PROGRAM" || exit
VALGRIND_LAUNCHER=$0
export TARE_PROGRAM VALGRIND_LAUNCHER
exec "$valgrind" "$@"
