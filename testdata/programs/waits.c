/* Waits of known length: three naps of 30 ms, then a lock that another thread holds while it
 * works for 60 ms. Build: cc -O1 -g -fno-omit-frame-pointer -fno-inline -pthread */
#define _GNU_SOURCE
#include <pthread.h>
#include <time.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile int is_held;

static long now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void work(long ms) {
    for (long end = now_ms() + ms; now_ms() < end;)
        for (volatile int i = 0; i < 20000; i++) {}
}

static void sleep_ms(long ms) {
    struct timespec length = {0, ms * 1000000};
    nanosleep(&length, NULL);
}

/* libc has no frame pointers and hides its direct caller, so each wait is two calls deep. */
static void nap(void) { sleep_ms(30); }
static void lock_it(void) { pthread_mutex_lock(&lock); }
static void contend(void) { lock_it(); }

static void *hold(void *unused) {
    pthread_setname_np(pthread_self(), "holder");
    lock_it();
    is_held = 1;
    work(60);
    pthread_mutex_unlock(&lock);
    return unused;
}

int main(void) {
    for (int i = 0; i < 3; i++) {
        work(5);
        nap();
    }
    pthread_t holder;
    pthread_create(&holder, NULL, hold, NULL);
    while (!is_held) {}
    contend();
    work(5);
    return pthread_join(holder, NULL);
}
