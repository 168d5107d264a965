#!/bin/sh
# Builds walk.c and records it anew, as root. Each NAME.txt is what perf prints for NAME.data.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p /opt/demo "$here/root/opt/demo"
cp "$here/walk.c" /opt/demo
cd /opt/demo
gcc -g -O1 -fno-omit-frame-pointer -fno-toplevel-reorder -nostdlib -static -Wl,--build-id,--eh-frame-hdr,-z,noseparate-code walk.c -o walk
cp walk "$here/root/opt/demo"

rm -rf dwarf.data packed.data threads.data pipe.data
record() {
    unshare -u sh -c 'hostname demo && exec env -i /usr/bin/perf record -q -N "$@" /opt/demo/walk' - "$@"
}
clock="-e cpu-clock/freq=499/u"
record $clock --call-graph dwarf,256 -o dwarf.data
record $clock -g -z -o packed.data
record $clock -g --threads -o threads.data
record $clock -g --user-callchains --sample-cpu --switch-events -e sched:sched_switch \
    -e raw_syscalls:sys_enter -e raw_syscalls:sys_exit -e syscalls:sys_enter_close -o - >pipe.data

for name in dwarf packed threads pipe; do
    perf script -i $name.data --header --ns --no-inline --show-task-events --show-switch-events \
        -F +pid,+ip,+sym,+symoff,+dso,+period >"$here/$name.txt"
    rm -rf "${here:?}/$name.data"
    cp -r $name.data "$here"
done
chmod -R a+r "$here"
