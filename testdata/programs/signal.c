// Computes in a signal handler, and then in the vDSO. Both have callers that only DWARF can find.

#include <signal.h>
#include <time.h>

static volatile unsigned long sink;

__attribute__((noipa)) static void handler(int signal) {
    for (long i = 0; i < 100000000; i++) sink = sink * 3 + signal;
}

__attribute__((noipa)) static void interrupted(void) {
    raise(SIGUSR1);
    sink++;
}

__attribute__((noipa)) static void watch_clock(void) {
    struct timespec now;
    for (long i = 0; i < 4000000; i++) clock_gettime(CLOCK_MONOTONIC, &now);
}

int main(void) {
    signal(SIGUSR1, handler);
    interrupted();
    watch_clock();
    return sink == 7;
}
