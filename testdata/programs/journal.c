/* A log with known callers, to put probes on: log_sync() is called 3 times by file_fsync() with
 * flags 1, and twice by sync_fs(), with flags 1 and 0. depth(3) recurses. The rest is plain work.
 * Build: cc -O0 -g -fno-omit-frame-pointer */
#include <unistd.h>

static void checksum(long rounds) {
    for (volatile long i = 0; i < rounds; i++) {}
}

int log_sync(int flags) {
    checksum(4000000);
    return flags ? usleep(2000) : -1;
}

int depth(int levels) { return levels > 1 ? depth(levels - 1) + 1 : 1; }

static void log_force(int flags) { log_sync(flags); }
static void file_fsync(void) { log_force(1); }
static void sync_fs(int wait) { log_force(wait); }

int main(void) {
    for (int i = 0; i < 3; i++) file_fsync();
    sync_fs(1);
    sync_fs(0);
    checksum(30000000);
    return depth(3) != 3;
}
